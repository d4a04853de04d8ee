//! One run, top to bottom: config, observe, decide, commit, deliver, confirm.

pub mod checks;
mod dead_timer;
pub mod edits;
pub mod job;
pub mod manual;
mod metrics;
mod observed;
pub mod overview;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use self::checks::Selection;
pub use self::dead_timer::note_uninstall;
pub use self::manual::{DryRun, dry_run};
use self::observed::{Observed, observe, seed};
use crate::alert::due::{Due, Sender, Standing};
use crate::alert::observation::Past;
use crate::alert::state::{ChannelId, OwnFile, State};
use crate::alert::{ledger, mute, own_faults};
use crate::base::debug::OrLog;
use crate::base::moment::MINUTE;
use crate::base::verdict::Reading;
use crate::config::{self, Config, Setup};
use crate::notify::attention::{AttentionFile, Step};
use crate::notify::{self, Channel, Trigger, toast};
use crate::store::folder::Saved;
use crate::store::transaction::Journal;
use crate::store::{LastRun, SlotClaim, Store, views};
use crate::sys::environment::Environment;
use crate::sys::{clock, command};

/// Hooks are ended this long after a run starts, so that it is over before the next one is due.
pub const DELIVERY_LIMIT: Duration = Duration::from_secs(290);
/// After a hung check they get longer, to report it. This leaves time to record their answers
/// before systemd ends the run at six minutes.
const LATEST_DELIVERY: Duration = Duration::from_secs(330);
/// How long a command waits for another sender before it leaves its notification to the timer.
const WAIT_FOR_SENDER: Duration = Duration::from_secs(5);
/// If another program keeps changing the attention file under us, we leave it to the next run.
const MOST_SLOT_STEPS: usize = 8;

pub struct RunReport {
    /// Our own faults, not the checks'.
    pub faults: Vec<String>,
    pub someone_was_notified: bool,
    /// Checks that got a newer reading meanwhile, so that ours was not recorded.
    superseded: Vec<String>,
}

/// Why a run recorded nothing.
pub enum NotCounted {
    AnotherRun,
    HostGoingDown,
    /// It was stopped for so long that later runs broke its lock, so its readings are out of date.
    LockLost,
}

/// The channels that a command may notify.
#[derive(Clone, Copy)]
enum Scope {
    AllChannels,
    /// A hook with `on = "run"` shows that the timer is alive, so only a run may call it.
    ExceptRunHooks,
}

impl Scope {
    fn includes(self, channel: &Channel) -> bool {
        match self {
            Self::AllChannels => true,
            Self::ExceptRunHooks => channel.on != Trigger::Run,
        }
    }
}

pub fn run(setup: &Setup) -> Result<RunReport, NotCounted> {
    let folder = &*setup.folder;
    let report = folder.locks.as_only_run(|| {
        let start = Instant::now();
        let observed =
            observe(config::without_spare_jobs(setup), &Selection::Due, Past::read(folder));
        folder.locks.ensure_not_lost().map_err(|_| NotCounted::LockLost)?;
        if observed.host_is_going_down() {
            return Err(NotCounted::HostGoingDown);
        }
        let deadline = start + (start.elapsed() + MINUTE).clamp(DELIVERY_LIMIT, LATEST_DELIVERY);
        Ok(apply(observed, setup, Scope::AllChannels, deadline))
    });
    command::await_detached();
    report.unwrap_or(Err(NotCounted::AnotherRun))
}

/// For `check`, `job` and `report`, which wait for no run.
fn apply_between_runs(observed: Observed, setup: &Setup) -> RunReport {
    apply(observed, setup, Scope::ExceptRunHooks, Instant::now() + DELIVERY_LIMIT)
}

/// Commits the observations, and then sends what is due to the channels in `scope`, by `deadline`.
fn apply(mut observed: Observed, setup: &Setup, scope: Scope, deadline: Instant) -> RunReport {
    let Setup { env, folder, .. } = setup;
    let attention_log = observed.loaded.config.attention.log.clone();
    let mut journal = Journal::new(folder, &attention_log, observed.at);
    let of_timer = observed.of_timer(setup);
    let (superseded, last_run, sender) = journal.locked(|journal| {
        let superseded = observed.drop_superseded(journal.state(), folder);
        let before = Standing::of(journal.state());
        let last_run = commit(&observed, of_timer.as_ref(), journal);
        (superseded, last_run, observed.sender(&before, journal.state()))
    });
    deliver(&observed, env, &mut journal, &last_run, scope, &sender, deadline);
    if matches!(scope, Scope::AllChannels) {
        close_muted_toast(env, &mut journal);
    }

    setup.tend_secondary_states(observed.at);

    let Store { state, write_failure, .. } = &journal.store;
    let of_files = state.file_faults().map(|(_, fault)| &fault.cause);
    let faults = observed.loaded.fault.iter().chain(write_failure).chain(of_files);
    RunReport {
        faults: faults.cloned().collect(),
        someone_was_notified: own_faults::someone_was_notified(state),
        superseded,
    }
}

/// Decides, and writes the state, the logs and the attention file. It runs under the state's lock.
fn commit(observed: &Observed, of_timer: Option<&Reading>, journal: &mut Journal<'_>) -> LastRun {
    let (config, folder) = (&observed.loaded.config, journal.store.folder);
    if journal.state().run.is_none() {
        folder.make_private();
    }
    let slot = AttentionFile::new(&config.attention, folder, observed.at);
    let (tick, events) = observed.decide(journal.state(), folder, &slot);
    journal.add(events);
    // The verdicts are durable before anyone is notified of them.
    journal.commit();

    let last_run = observed.save_run(&tick, &mut journal.store);
    journal.store.note(folder.locks.ensure_no_stuck_run().map(|()| Saved::Home));
    // The writes above have shown whether the state folder is writable.
    let Store { state, write_failure, .. } = &mut journal.store;
    let mut events = own_faults::report_timer(state, &tick, of_timer);
    events.extend(own_faults::report_files(state, &tick, write_failure.as_deref()));
    journal.add(events);
    reconcile_slot(slot, journal);
    publish(journal, config, &last_run);
    journal.commit();
    observed.keep_outputs(&journal.store);
    last_run
}

/// Sends each channel what it is due, and commits what it accepted. A toast or a hook can hang, so
/// they are sent side by side, and without the state's lock.
fn deliver(
    observed: &Observed,
    env: &Environment,
    journal: &mut Journal<'_>,
    last_run: &LastRun,
    scope: Scope,
    sender: &Sender,
    deadline: Instant,
) {
    let (config, folder, now) = (&observed.loaded.config, journal.store.folder, observed.at);
    let is_deferred = |due: &Due, id: &ChannelId, state: &State| {
        let why = state.ledgers.get(id).and_then(|ledger| sender.defers(due, ledger, now));
        why.inspect(|why| log::debug!("channel {id}: left to the timer: {why}")).is_some()
    };
    let is_due = |channel: &&Channel| {
        let (id, state) = (&channel.id, &journal.store.state);
        if !scope.includes(channel) {
            log::debug!("channel {id}: not notified: only a timer run calls it");
            return false;
        }
        observed.due(state, channel).is_some_and(|due| !is_deferred(&due, id, state))
    };
    let channels: Vec<&Channel> = config.channels.iter().filter(is_due).collect();

    let shared = Mutex::new(journal);
    let journal = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let send = |channel: &Channel| {
        // Another sender may have sent it while we waited, so compose it from the latest state.
        let composed = journal().locked(|journal| {
            folder.locks.ensure_not_lost().ok()?;
            let state = journal.state();
            let composed = observed.compose(state, channel);
            let composed = composed.filter(|(due, _)| !is_deferred(due, &channel.id, state));
            composed.zip(Some(state.last_toast.clone()))
        });
        let Some(((due, message), replaces)) = composed else { return };
        let receipt = channel.send(&message, replaces, env, deadline);
        journal().locked(|journal| {
            let clock = observed.clock(journal.state());
            let fault = ledger::confirm(journal.state(), &channel.id, &due, receipt, &clock);
            journal.add(fault);
            publish(journal, config, last_run);
            journal.commit();
        });
    };
    notify::side_by_side(&channels, |channel| match sender {
        Sender::Timer => folder.locks.as_only_sender(&channel.id, deadline, || send(channel)),
        _ => folder.locks.sending(&channel.id, WAIT_FOR_SENDER, |is_busy| match is_busy {
            true => log::debug!("channel {}: left to the timer: it is busy", channel.id),
            false => send(channel),
        }),
    });
}

/// Closes our toast once all that it lists is muted. A command with no desktop to ask, as over ssh,
/// leaves that to the timer. The desktop can hang, so call this without the state's lock.
fn close_muted_toast(env: &Environment, journal: &mut Journal<'_>) {
    let Some(muted) = mute::muted_toast(&journal.store.state, journal.now).cloned() else { return };
    if toast::close(muted.clone(), env).or_log("close the toast") == Some(true) {
        journal.locked(|journal| {
            let same = journal.state().last_toast.iter_mut().filter(|toast| **toast == muted);
            same.for_each(|toast| toast.is_over = true);
            journal.commit();
        });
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
            // Commit first, so that a run after a crash knows what this step was for.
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

/// Changes the state, as `ack` does. It waits for no check: a run holds the lock only to write.
pub fn edit_state<T>(
    setup: &Setup,
    change: impl FnOnce(&mut Journal<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let (folder, config, now) = (&*setup.folder, setup.config(), clock::now());
    let mut journal = Journal::new(folder, &config.attention.log, now);
    let result = journal.locked(|journal| {
        journal.store.ensure_readable()?;
        seed(journal.state(), folder, config, now);
        let result = change(journal)?;
        journal.commit();
        journal.store.ensure_kept().map(|()| result)
    })?;
    close_muted_toast(&setup.env, &mut journal);
    Ok(result)
}

/// Takes acked or snoozed checks out of our attention item, in the file where the timer put it.
pub fn update_item(config: &Config, journal: &mut Journal<'_>) {
    let slot = AttentionFile::new(&config.attention, journal.store.folder, journal.now);
    reconcile_slot(slot.leaving_item_in_place(), journal);
}
