//! Observations, and the decisions that follow from them. Nothing here commits or sends.

use crate::channel::{Channel, Message};
use crate::check::{self, Observation, Observations, Past, Selection};
use crate::config::{Config, Loaded};
use crate::decide::news::{self, Due};
use crate::decide::{self, Tick, TickKind};
use crate::journal::Event;
use crate::moment::Moment;
use crate::os::{self, clock, shutdown};
use crate::slot::AttentionFile;
use crate::state::folder::{Folder, LAST_GOOD_CONFIG};
use crate::state::{LastRun, RunStamp, State, Store, outputs, takeover};

pub struct Observed {
    pub loaded: Loaded,
    pub observations: Observations,
    /// When the last check had answered.
    pub at: Moment,
    started: Moment,
    /// The state that the checks started from, and the latest `last_run`.
    pub(super) past: Past,
    /// False for `check`, `job` and `report`, which do not count as timer runs.
    is_run: bool,
}

/// Observes the selected checks. It takes no lock and writes nothing.
pub fn observe(loaded: Loaded, selection: &Selection, mut past: Past) -> Observed {
    let (started, is_run) = (clock::now(), matches!(selection, Selection::Due));
    let observations = check::observe(&loaded.config, selection, &past, started);
    if !is_run {
        // A timer run may have ended while these checks ran.
        past.last_run = LastRun::read(&loaded.config.state_folder);
    }
    Observed { loaded, observations, at: clock::now(), started, past, is_run }
}

impl Observed {
    /// Whether a bad reading may only be a service that the shutdown has stopped.
    pub(super) fn host_is_going_down(&self) -> bool {
        // Asking systemd takes a socket, so a quiet run does not ask.
        self.observations.values().any(Observation::is_bad) && shutdown::has_begun()
    }

    /// Updates `state` with the observations, and gives the events that are to be logged.
    pub(super) fn decide(
        &self,
        state: &mut State,
        folder: &Folder,
        slot: &AttentionFile<'_>,
    ) -> (Tick<'_>, Vec<Event>) {
        let Past { state: began_with, last_run, .. } = &self.past;
        let previous = last_run.latest(state);
        let (kind, run) = if self.is_run {
            (TickKind::Run { began_with }, decide::stamp(last_run.run, state.run, self.at))
        } else {
            let number = previous.map_or(0, |run| run.number);
            (TickKind::Look, RunStamp { number, at: self.at })
        };
        let tick = Tick {
            config: &self.loaded.config,
            config_is_complete: self.loaded.complete,
            config_fault: self.loaded.fault.as_deref(),
            previous: previous.filter(|_| !last_run.was_unreadable),
            run,
            kind,
        };
        seed(state, folder, tick.config, self.at);
        if last_run.was_ahead(self.at) {
            decide::leap::undo(state, self.at);
        }
        let mut events = decide::tick(state, &tick, &self.observations);
        events.extend(slot.follow_checks(state));
        (tick, events)
    }

    /// The notification that the channel is due, if any.
    pub(super) fn compose(&self, state: &State, channel: &Channel) -> Option<(Due, Message)> {
        let config = &self.loaded.config;
        let due = news::due(state, config, channel, self.at)?;
        let leftover = state.has_leftover_item().then_some(config.attention.file.as_path());
        let message = Message::new(due.news.clone(), &os::hostname(), leftover, self.at);
        Some((due, message))
    }

    /// Saves what failed checks printed, for `show`. Call it after the state and the attention item
    /// are written, since on a full disk those matter more.
    pub(super) fn keep_outputs(&self, store: &Store<'_>) {
        for (name, observation) in &self.observations {
            if let Observation::Read { reading, .. } = observation
                && reading.verdict.is_bad()
            {
                outputs::keep(store.folder, name, &reading.output);
            }
        }
        outputs::sweep(store.folder, &store.state);
    }

    /// Writes `last_run`, and the config if it is a new one that loads.
    pub(super) fn save_run(&self, tick: &Tick<'_>, store: &mut Store<'_>) -> LastRun {
        if !tick.is_run() {
            // Only a run refreshes the time of the last run, or a dead timer would be hidden.
            let mut last_run = LastRun::read(store.folder);
            let samples = check::samples(tick.config, &self.observations, &last_run, self.started);
            last_run.checks.extend(samples);
            store.note(last_run.save(store.folder));
            return last_run;
        }
        let earlier = &self.past.last_run;
        let last_run = LastRun {
            run: Some(tick.run),
            before_gap: earlier.next_before_gap(self.at, tick.config.stale_after),
            awake_seconds: clock::awake().as_secs(),
            checks: check::samples(tick.config, &self.observations, earlier, self.started),
            ..LastRun::default()
        };
        store.note(last_run.save(store.folder));
        if let Some(text) = &self.loaded.text
            && !store.folder.holds(LAST_GOOD_CONFIG, text.as_bytes())
        {
            store.note(store.folder.save(LAST_GOOD_CONFIG, text.as_bytes()));
        }
        last_run
    }
}

/// Before our first run, fills the state with what the old script left.
pub(super) fn seed(state: &mut State, folder: &Folder, config: &Config, now: Moment) {
    let channels = config.channels.iter().map(|channel| channel.id.clone());
    takeover::seed(state, folder, |name| config.check(name).is_some(), channels, now);
}
