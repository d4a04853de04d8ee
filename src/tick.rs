//! One run, top to bottom: config, observe, decide, commit, deliver, confirm.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::channel::{self, Channel, Message, Trigger};
use crate::check::{self, Observation, Observations, Scheduler};
use crate::config::{self, Config, Loaded};
use crate::decide::news::{self, Due};
use crate::decide::{self, Tick, TickKind, ledger, own_faults};
use crate::environment::Environment;
use crate::journal::{Event, Journal};
use crate::moment::{MINUTE, Moment};
use crate::os::{self, clock, shutdown};
use crate::report::metrics;
use crate::slot::{AttentionFile, Step};
use crate::state::folder::{Folder, LAST_GOOD_CONFIG, Saved};
use crate::state::{
    self, ChannelId, LastRun, OwnFile, RunStamp, SlotClaim, State, Store, outputs, takeover, views,
};

/// Hooks are ended by then, so that a run is over before the next is due.
pub const DELIVERY_LIMIT: Duration = Duration::from_secs(290);
/// A writer that wins this many races in a row keeps the slot until the next run.
const MOST_SLOT_STEPS: usize = 8;

pub struct Observed {
    pub loaded: Loaded,
    pub observations: Observations,
    /// When the last check had answered.
    pub at: Moment,
    started: Moment,
    deadline: Instant,
    last_run: LastRun,
    /// The state when a run began. A look between runs has none.
    began_with: Option<State>,
}

pub struct RunReport {
    /// Our own faults, not the checks'.
    pub faults: Vec<String>,
    pub someone_was_told: bool,
}

/// Why a run recorded nothing.
pub enum NotCounted {
    AnotherRun,
    HostGoingDown,
    /// It was stopped, and later runs have seen more than it did.
    Overtaken,
}

pub fn run(env: &Environment) -> Result<RunReport, NotCounted> {
    let folder = Folder::new(env);
    let report = folder.locks.as_only_run(|| {
        let observed = observe(env, &folder);
        folder.locks.ensure_not_overtaken().map_err(|_| NotCounted::Overtaken)?;
        // Asking takes a socket, which a quiet run does without.
        if observed.observations.values().any(Observation::is_bad) && shutdown::has_begun() {
            return Err(NotCounted::HostGoingDown);
        }
        Ok(apply(&observed, env, &folder))
    });
    report.unwrap_or(Err(NotCounted::AnotherRun))
}

/// Records and tells what was seen between runs. It waits for no run, and counts as none.
#[allow(dead_code)]
pub fn tell_now(env: &Environment, loaded: Loaded, observations: Observations) -> RunReport {
    let (folder, at) = (Folder::new(env), clock::now());
    let observed = Observed {
        loaded,
        observations,
        at,
        started: at,
        deadline: Instant::now() + DELIVERY_LIMIT,
        last_run: LastRun::read(&folder),
        began_with: None,
    };
    apply(&observed, env, &folder)
}

/// Runs the checks that are due. It takes no lock and writes nothing.
fn observe(env: &Environment, folder: &Folder) -> Observed {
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

/// Records what was observed, and tells whoever should hear of it.
fn apply(observed: &Observed, env: &Environment, folder: &Folder) -> RunReport {
    let (config, now) = (&observed.loaded.config, observed.at);
    let mut journal = Journal::new(folder, &config.attention.log, now);

    let (last_run, channels) = journal.locked(|journal| {
        if journal.state().run.is_none() {
            folder.make_private();
        }
        let slot = AttentionFile::new(&config.attention, folder, now);
        let (tick, events) = observed.decide(journal.state(), folder, &slot);
        journal.add(events);
        // The verdicts are durable before anyone is told of them.
        journal.commit();

        let last_run = observed.save_run(&tick, &mut journal.store);
        journal.store.note(folder.locks.ensure_no_stuck_run().map(|()| Saved::Home));
        // Only now do we know whether our own files take writes.
        let Store { state, write_failure, .. } = &mut journal.store;
        let events = own_faults::report_files(state, &tick, write_failure.as_deref());
        journal.add(events);
        reconcile_slot(slot, journal);
        publish(journal, config, &last_run);
        journal.commit();
        observed.keep_outputs(&journal.store);
        let has_news = |channel: &&Channel| {
            (tick.is_run() || channel.on != Trigger::Run)
                && news::due(&journal.store.state, config, channel, now).is_some()
        };
        (last_run, config.channels.iter().filter(has_news).collect::<Vec<_>>())
    });

    // A toast or a hook can hang, so they go out side by side, and without the state's lock.
    let shared = Mutex::new(&mut journal);
    let journal_now = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let deliver = |channel: &Channel| {
        let composed = journal_now().locked(|journal| {
            folder.locks.ensure_not_overtaken().ok()?;
            let state = journal.state();
            compose(state, config, channel, now).zip(Some(state.last_toast.clone()))
        });
        let Some(((due, message), replaces)) = composed else { return };
        // A hung check must not cost the hooks their default minute: they are to tell of it.
        let deadline = observed.deadline.max(Instant::now() + MINUTE);
        let receipt = channel.send(&message, replaces, env, deadline);
        journal_now().locked(|journal| {
            let fault = ledger::confirm(journal.state(), &channel.id, &due, receipt, now);
            journal.add(fault);
            publish(journal, config, &last_run);
            journal.commit();
        });
    };
    channel::side_by_side(&channels, |channel| {
        folder.locks.as_only_sender(&channel.id, || deliver(channel));
    });

    let Store { state, write_failure, .. } = &journal.store;
    let of_files = state.file_faults().map(|(_, fault)| &fault.cause);
    RunReport {
        faults: observed
            .loaded
            .fault
            .iter()
            .chain(write_failure)
            .chain(of_files)
            .cloned()
            .collect(),
        someone_was_told: own_faults::someone_was_told(state),
    }
}

/// Brings the attention file in line with the checks.
fn reconcile_slot(mut slot: AttentionFile<'_>, journal: &mut Journal<'_>) {
    let resolved = slot.follow_checks(journal.state());
    journal.add(resolved);
    let stepped = slot.recover().and_then(|()| {
        for _ in 0..MOST_SLOT_STEPS {
            let (step, event) = slot.plan(journal.state())?;
            journal.add(event);
            if step == Step::Rest {
                break;
            }
            // After a crash, the state must know what the step was for.
            journal.commit();
            slot.carry_out(step, &mut journal.store)?;
        }
        Ok(())
    });
    journal.note(OwnFile::Attention, stepped.and(slot.sweep()));
}

/// Updates the files that only mirror the state.
fn publish(journal: &mut Journal<'_>, config: &Config, last_run: &LastRun) {
    let Store { folder, state, write_failure, .. } = &journal.store;
    // A state folder that takes no writes has been reported already.
    let viewed = views::refresh(folder, state)
        .or_else(|error| if write_failure.is_some() { Ok(()) } else { Err(error) });
    let exported = metrics::write(&journal.store, config, last_run, journal.now);
    SlotClaim::catch_up(folder);
    journal.note(OwnFile::Views, viewed);
    journal.note(OwnFile::Metrics, exported);
}

/// `None` if the channel has nothing to hear now.
fn compose(
    state: &State,
    config: &Config,
    channel: &Channel,
    now: Moment,
) -> Option<(Due, Message)> {
    let due = news::due(state, config, channel, now)?;
    let leftover = state.has_leftover_item().then_some(config.attention.file.as_path());
    let message = Message::new(due.news.clone(), &os::hostname(), leftover, now);
    Some((due, message))
}

impl Observed {
    /// Moves `state` on by this run.
    fn decide(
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

    /// After the state and the item, which need the room more.
    fn keep_outputs(&self, store: &Store<'_>) {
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
    fn save_run(&self, tick: &Tick<'_>, store: &mut Store<'_>) -> LastRun {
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

fn seed(state: &mut State, folder: &Folder, config: &Config, now: Moment) {
    let channels = config.channels.iter().map(|channel| channel.id.clone());
    takeover::seed(state, folder, |name| config.check(name).is_some(), channels, now);
}

/// What a run would see and do.
pub struct DryRun {
    pub events: Vec<Event>,
    pub state: State,
    pub step: Step,
    /// The title of what each channel would be sent.
    pub titles: Vec<(ChannelId, String)>,
    pub observed: Observed,
}

/// It takes no lock, and writes and sends nothing.
pub fn dry_run(env: &Environment) -> DryRun {
    let folder = Folder::new(env);
    let observed = observe(env, &folder);
    let (config, now) = (&observed.loaded.config, observed.at);
    let mut state = state::peek(&folder).unwrap_or_default();
    let mut slot = AttentionFile::new(&config.attention, &folder, now);
    let (_, mut events) = observed.decide(&mut state, &folder, &slot);
    let (step, of_slot) = slot.plan(&mut state).unwrap_or((Step::Rest, None));
    events.extend(of_slot);
    let title = |channel: &Channel| {
        compose(&state, config, channel, now)
            .map(|(_, message)| (channel.id.clone(), message.title))
    };
    let titles = config.channels.iter().filter_map(title).collect();
    DryRun { events, state, step, titles, observed }
}

/// Changes the state between runs, or during one: a run holds the lock only while it writes.
pub fn edit_state<T>(
    env: &Environment,
    config: &Config,
    change: impl FnOnce(&mut Journal<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let (folder, now) = (Folder::new(env), clock::now());
    Journal::new(&folder, &config.attention.log, now).locked(|journal| {
        journal.store.ensure_readable()?;
        seed(journal.state(), &folder, config, now);
        let result = change(journal)?;
        journal.commit();
        journal.store.ensure_kept().map(|()| result)
    })
}

/// Takes what a person has dealt with out of our item, wherever the timer put it.
pub fn update_item(config: &Config, journal: &mut Journal<'_>) {
    let slot = AttentionFile::new(&config.attention, journal.store.folder, journal.now);
    reconcile_slot(slot.leaving_item_in_place(), journal);
}
