//! One run, top to bottom: config, observe, decide, commit, deliver, confirm.

use std::time::{Duration, Instant};

use crate::channel::{self, Channel, Delivery, Message, Receipt};
use crate::check::{self, Observations, Scheduler};
use crate::config::{self, Config, Loaded};
use crate::decide::{self, Tick, news, outbox, own_faults};
use crate::environment::Environment;
use crate::journal::Event;
use crate::moment::Moment;
use crate::os::clock;
use crate::report::metrics;
use crate::slot::plan::Step;
use crate::state::folder::{Folder, LAST_GOOD_CONFIG};
use crate::state::{self, LastRun, OwnFile, SlotClaim, State, Store, takeover, views};
use crate::{journal, slot};

/// Hooks are ended by then, so that a run is over before the next is due.
pub const DELIVERY_LIMIT: Duration = Duration::from_secs(290);

pub struct RunReport {
    /// Our own faults, not the checks'.
    pub faults: Vec<String>,
    pub someone_was_told: bool,
}

impl RunReport {
    fn of(store: &Store<'_>, loaded: &Loaded) -> Self {
        let of_files = store.state.file_faults().map(|(_, fault)| &fault.cause);
        Self {
            faults: loaded
                .fault
                .iter()
                .chain(&store.write_failure)
                .chain(of_files)
                .cloned()
                .collect(),
            someone_was_told: own_faults::someone_was_told(&store.state, &loaded.config),
        }
    }
}

/// `None` if another run is in progress.
pub fn run(env: &Environment) -> Option<RunReport> {
    let folder = Folder::new(env);
    folder.as_only_run(|| {
        let deadline = Instant::now() + DELIVERY_LIMIT;
        let observed = Observed::now(env, &folder);
        let config = &observed.loaded.config;

        let mut store = Store::new(&folder);
        let (last_run, deliveries) = store.edit(|store| {
            let tick = observed.tick(&store.state);
            let last_run = record(store, &observed, &tick);
            slot::reconcile(store, config, observed.at);
            publish(store, config, &last_run, observed.at);
            (last_run, due(&store.state, config, observed.at))
        });
        channel::deliver(&deliveries, env, deadline, |delivery, receipt| {
            store.edit(|store| {
                let fault = confirm(&mut store.state, delivery, receipt, observed.at);
                journal::record(store, config, fault, observed.at);
                publish(store, config, &last_run, observed.at);
            });
        });

        RunReport::of(&store, &observed.loaded)
    })
}

/// What a run would see and do. It takes no lock, and writes and sends nothing.
pub struct DryRun {
    pub observed: Observed,
    pub state: State,
    pub events: Vec<Event>,
    pub step: Step,
}

pub fn dry_run(env: &Environment) -> DryRun {
    let folder = Folder::new(env);
    let observed = Observed::now(env, &folder);
    let (config, now) = (&observed.loaded.config, observed.at);
    let mut state = state::peek(&folder).unwrap_or_default();
    let tick = observed.tick(&state);
    seed(&mut state, &folder, config, now);
    let mut events = decide::tick(&mut state, &tick, &observed.observations);
    let (step, of_slot) = slot::dry_run(&mut state, &folder, config, now);
    events.extend(of_slot);
    DryRun { observed, state, events, step }
}

/// Changes the state between runs, or during one: a run holds the lock only while it writes.
/// `change` commits what it wants kept.
pub fn edit_state<T>(
    env: &Environment,
    config: &Config,
    change: impl FnOnce(&mut Store<'_>, Moment) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let folder = Folder::new(env);
    Store::new(&folder).edit(|store| {
        let now = clock::now();
        seed(&mut store.state, &folder, config, now);
        let result = change(store, now)?;
        store.ensure_kept().map(|()| result)
    })
}

pub struct Observed {
    pub loaded: Loaded,
    pub observations: Observations,
    /// When the last check had answered.
    pub at: Moment,
    started: Moment,
    last_run: LastRun,
}

impl Observed {
    fn now(env: &Environment, folder: &Folder) -> Self {
        let (loaded, last_run, started) =
            (config::load(env, folder), LastRun::read(folder), clock::now());
        let state = state::peek(folder).unwrap_or_default();
        let observations = check::observe(&Scheduler {
            config: &loaded.config,
            state: &state,
            last_run: &last_run,
            now: started,
        });
        Self { loaded, observations, at: clock::now(), started, last_run }
    }

    fn tick(&self, state: &State) -> Tick<'_> {
        Tick {
            config: &self.loaded.config,
            config_is_complete: self.loaded.complete,
            config_fault: self.loaded.fault.as_deref(),
            previous: self.last_run.latest(state),
            run: decide::stamp(self.last_run.run, state.run, self.at),
        }
    }
}

/// Decides, and makes the result durable before anyone is told.
fn record(store: &mut Store<'_>, observed: &Observed, tick: &Tick<'_>) -> LastRun {
    let (folder, config, now) = (store.folder, tick.config, observed.at);
    if store.state.run.is_none() {
        folder.make_private();
    }
    seed(&mut store.state, folder, config, now);
    let events = decide::tick(&mut store.state, tick, &observed.observations);
    journal::record(store, config, events, now);

    let checks =
        check::samples(config, &observed.observations, &observed.last_run, observed.started);
    let last_run = LastRun {
        run: Some(tick.run),
        awake_seconds: clock::awake().as_secs(),
        checks,
        ..LastRun::default()
    };
    store.note(last_run.save(folder));
    if let Some(text) = &observed.loaded.text
        && !folder.holds(LAST_GOOD_CONFIG, text.as_bytes())
    {
        store.note(folder.save(LAST_GOOD_CONFIG, text.as_bytes()));
    }

    // Only now do we know whether our own files took the writes.
    let events = own_faults::report_files(&mut store.state, tick, store.write_failure.as_deref());
    journal::record(store, config, events, now);
    last_run
}

/// Updates the files that only mirror the state.
fn publish(store: &mut Store<'_>, config: &Config, last_run: &LastRun, now: Moment) {
    // A state folder that takes no writes has been reported already.
    let viewed = views::refresh(store.folder, &store.state)
        .or_else(|error| if store.write_failure.is_some() { Ok(()) } else { Err(error) });
    journal::note(store, config, OwnFile::Views, viewed, now);
    let exported = metrics::write(store, config, last_run, now);
    journal::note(store, config, OwnFile::Metrics, exported, now);
    SlotClaim::catch_up(store.folder);
    store.folder.refill_reserve();
}

fn confirm(
    state: &mut State,
    delivery: &Delivery<'_>,
    receipt: Receipt,
    now: Moment,
) -> Option<Event> {
    let failure = match receipt {
        Receipt::Accepted(toast) => {
            outbox::accepted(state, &delivery.channel.id, &delivery.message.news);
            state.last_toast = toast.or(state.last_toast.take());
            None
        }
        Receipt::NoDesktop => None,
        Receipt::Failed { cause, .. } => Some(cause),
    };
    journal::note_attempt(state, (&delivery.channel.id).into(), failure, now)
}

/// One delivery for each channel that has something to hear.
pub fn due<'a>(state: &State, config: &'a Config, now: Moment) -> Vec<Delivery<'a>> {
    let leftover = state.has_leftover_item().then_some(config.attention.file.as_path());
    let compose = |channel: &'a Channel| {
        let message = Message::new(news::for_channel(state, channel, now)?, leftover, now);
        Some(Delivery { channel, message, replaces: state.last_toast.clone() })
    };
    config.channels.iter().filter_map(compose).collect()
}

fn seed(state: &mut State, folder: &Folder, config: &Config, now: Moment) {
    let channels = config.channels.iter().map(|channel| channel.id.clone());
    takeover::seed(state, folder, |name| config.check(name).is_some(), channels, now);
}
