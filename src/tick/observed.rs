//! What a run or a look has seen, and what follows from it. Nothing here commits or sends.

use std::time::{Duration, Instant};

use crate::channel::{Channel, Message};
use crate::check::{self, Observation, Observations, Scheduler};
use crate::config::{self, Config, Loaded};
use crate::decide::news::{self, Due};
use crate::decide::{self, Tick, TickKind};
use crate::environment::Environment;
use crate::journal::Event;
use crate::moment::Moment;
use crate::os::{self, clock};
use crate::slot::AttentionFile;
use crate::state::folder::{Folder, LAST_GOOD_CONFIG};
use crate::state::{self, LastRun, RunStamp, State, Store, outputs, takeover};

/// Hooks are ended by then, so that a run is over before the next is due.
pub const DELIVERY_LIMIT: Duration = Duration::from_secs(290);

pub struct Observed {
    pub loaded: Loaded,
    pub observations: Observations,
    /// When the last check had answered.
    pub at: Moment,
    started: Moment,
    pub(super) deadline: Instant,
    last_run: LastRun,
    /// The state when a run began. A look between runs has none.
    began_with: Option<State>,
}

/// Runs the checks that are due. It takes no lock and writes nothing.
pub fn observe(env: &Environment, folder: &Folder) -> Observed {
    let (started, deadline) = (clock::now(), Instant::now() + DELIVERY_LIMIT);
    let (loaded, last_run) = (config::load(env, folder), LastRun::read(folder));
    let (state, is_whole) = match state::peek(folder) {
        Ok(state) => (state, true),
        Err(_) => (state::peek_stand_in(folder).unwrap_or_default(), false),
    };
    let mut observations = check::observe(&Scheduler {
        config: &loaded.config,
        state: &state,
        last_run: &last_run,
        now: started,
    });
    if !is_whole {
        // What a probe remembers is not replaced by what it made up for lack of that.
        observations.values_mut().for_each(Observation::drop_memo);
    }
    let began_with = Some(state);
    Observed { loaded, observations, at: clock::now(), started, deadline, last_run, began_with }
}

impl Observed {
    pub(super) fn between_runs(
        loaded: Loaded,
        observations: Observations,
        folder: &Folder,
    ) -> Self {
        let at = clock::now();
        Self {
            loaded,
            observations,
            at,
            started: at,
            deadline: Instant::now() + DELIVERY_LIMIT,
            last_run: LastRun::read(folder),
            began_with: None,
        }
    }

    /// Moves `state` on by this run.
    pub(super) fn decide(
        &self,
        state: &mut State,
        folder: &Folder,
        slot: &AttentionFile<'_>,
    ) -> (Tick<'_>, Vec<Event>) {
        let previous = self.last_run.latest(state);
        let (kind, run) = match &self.began_with {
            Some(began_with) => {
                (TickKind::Run { began_with }, decide::stamp(self.last_run.run, state.run, self.at))
            }
            None => {
                let number = previous.map_or(0, |run| run.number);
                (TickKind::Look, RunStamp { number, at: self.at })
            }
        };
        let tick = Tick {
            config: &self.loaded.config,
            config_is_complete: self.loaded.complete,
            config_fault: self.loaded.fault.as_deref(),
            previous: previous.filter(|_| !self.last_run.was_unreadable),
            run,
            kind,
        };
        seed(state, folder, tick.config, self.at);
        if self.last_run.was_ahead(self.at) {
            decide::leap::undo(state, self.at);
        }
        let mut events = decide::tick(state, &tick, &self.observations);
        events.extend(slot.follow_checks(state));
        (tick, events)
    }

    /// `None` if the channel has nothing to hear now.
    pub(super) fn compose(&self, state: &State, channel: &Channel) -> Option<(Due, Message)> {
        let config = &self.loaded.config;
        let due = news::due(state, config, channel, self.at)?;
        let leftover = state.has_leftover_item().then_some(config.attention.file.as_path());
        let message = Message::new(due.news.clone(), &os::hostname(), leftover, self.at);
        Some((due, message))
    }

    /// After the state and the item, which need the room more.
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
        let last_run = LastRun {
            run: Some(tick.run),
            before_gap: self.last_run.next_before_gap(self.at, tick.config.stale_after),
            awake_seconds: clock::awake().as_secs(),
            checks: check::samples(tick.config, &self.observations, &self.last_run, self.started),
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

pub fn seed(state: &mut State, folder: &Folder, config: &Config, now: Moment) {
    let channels = config.channels.iter().map(|channel| channel.id.clone());
    takeover::seed(state, folder, |name| config.check(name).is_some(), channels, now);
}
