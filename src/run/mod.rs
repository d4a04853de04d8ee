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

use self::checks::{Past, Selection};
pub use self::dead_timer::note_uninstall;
pub use self::manual::{DryRun, dry_run};
use self::observed::{Observed, observe, seed};
use crate::alert::due::{Due, Sender, Standing};
use crate::alert::{ChannelId, LastRun, OwnFile, State, Trigger, ledger, mute, own_faults};
use crate::base::debug::OrLog;
use crate::base::moment::MINUTE;
use crate::base::verdict::Reading;
use crate::config::{self, Config, Setup};
use crate::notify::attention::{AttentionFile, Step};
use crate::notify::{self, Channel, toast};
use crate::store::folder::Saved;
use crate::store::transaction::Transaction;
use crate::store::{SlotClaim, Store, views};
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
    let mut transaction = Transaction::new(folder, &attention_log, observed.at);
    let of_timer = observed.of_timer(setup);
    let (superseded, last_run, sender) = transaction.locked(|transaction| {
        let superseded = observed.drop_superseded(transaction.state(), folder);
        let before = Standing::of(transaction.state());
        let last_run = commit(&observed, of_timer.as_ref(), transaction);
        (superseded, last_run, observed.sender(&before, transaction.state()))
    });
    deliver(&observed, env, &mut transaction, &last_run, scope, &sender, deadline);
    if matches!(scope, Scope::AllChannels) {
        close_muted_toast(env, &mut transaction);
    }

    setup.tend_secondary_states(observed.at);

    let Store { state, write_failure, .. } = &transaction.store;
    let of_files = state.file_faults().map(|(_, fault)| &fault.cause);
    let faults = observed.loaded.fault.iter().chain(write_failure).chain(of_files);
    RunReport {
        faults: faults.cloned().collect(),
        someone_was_notified: own_faults::someone_was_notified(state),
        superseded,
    }
}

/// Decides, and writes the state, the logs and the attention file. It runs under the state's lock.
fn commit(
    observed: &Observed,
    of_timer: Option<&Reading>,
    transaction: &mut Transaction<'_>,
) -> LastRun {
    let (config, folder) = (&observed.loaded.config, transaction.store.folder);
    if transaction.state().run.is_none() {
        folder.make_private();
    }
    let slot = AttentionFile::new(&config.attention, folder, observed.at);
    let (tick, events) = observed.decide(transaction.state(), folder, &slot);
    transaction.add(events);
    // The verdicts are durable before anyone is notified of them.
    transaction.commit();

    let last_run = observed.save_run(&tick, &mut transaction.store);
    transaction.store.note(folder.locks.ensure_no_stuck_run().map(|()| Saved::Home));
    // The writes above have shown whether the state folder is writable.
    let Store { state, write_failure, .. } = &mut transaction.store;
    let mut events = own_faults::report_timer(state, &tick, of_timer);
    events.extend(own_faults::report_files(state, &tick, write_failure.as_deref()));
    transaction.add(events);
    reconcile_slot(slot, transaction);
    publish(transaction, config, &last_run);
    transaction.commit();
    observed.keep_outputs(&transaction.store);
    last_run
}

/// Sends each channel what it is due, and commits what it accepted. A toast or a hook can hang, so
/// they are sent side by side, and without the state's lock.
fn deliver(
    observed: &Observed,
    env: &Environment,
    transaction: &mut Transaction<'_>,
    last_run: &LastRun,
    scope: Scope,
    sender: &Sender,
    deadline: Instant,
) {
    let (config, folder, now) = (&observed.loaded.config, transaction.store.folder, observed.at);
    let is_deferred = |due: &Due, id: &ChannelId, state: &State| {
        let why = state.ledgers.get(id).and_then(|ledger| sender.defers(due, ledger, now));
        why.inspect(|why| log::debug!("channel {id}: left to the timer: {why}")).is_some()
    };
    let is_due = |channel: &&Channel| {
        let (id, state) = (&channel.id, &transaction.store.state);
        if !scope.includes(channel) {
            log::debug!("channel {id}: not notified: only a timer run calls it");
            return false;
        }
        observed.due(state, channel).is_some_and(|due| !is_deferred(&due, id, state))
    };
    let channels: Vec<&Channel> = config.channels.iter().filter(is_due).collect();

    let shared = Mutex::new(transaction);
    let transaction = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let send = |channel: &Channel| {
        // Another sender may have sent it while we waited, so compose it from the latest state.
        let composed = transaction().locked(|transaction| {
            folder.locks.ensure_not_lost().ok()?;
            let state = transaction.state();
            let composed = observed.compose(state, channel);
            let composed = composed.filter(|(due, _)| !is_deferred(due, &channel.id, state));
            composed.zip(Some(state.last_toast.clone()))
        });
        let Some(((due, message), replaces)) = composed else { return };
        let receipt = channel.send(&message, replaces, env, deadline);
        transaction().locked(|transaction| {
            let clock = observed.clock(transaction.state());
            let fault = ledger::confirm(transaction.state(), &channel.id, &due, receipt, &clock);
            transaction.add(fault);
            publish(transaction, config, last_run);
            transaction.commit();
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
fn close_muted_toast(env: &Environment, transaction: &mut Transaction<'_>) {
    let Some(muted) = mute::muted_toast(&transaction.store.state, transaction.now).cloned() else {
        return;
    };
    if toast::close(muted.clone(), env).or_log("close the toast") == Some(true) {
        transaction.locked(|transaction| {
            let same = transaction.state().last_toast.iter_mut().filter(|toast| **toast == muted);
            same.for_each(|toast| toast.is_over = true);
            transaction.commit();
        });
    }
}

/// Brings the attention file in line with the checks.
fn reconcile_slot(mut slot: AttentionFile<'_>, transaction: &mut Transaction<'_>) {
    let resolved = slot.follow_checks(transaction.state());
    transaction.add(resolved);
    let stepped = slot.recover().and_then(|()| {
        for _ in 0..MOST_SLOT_STEPS {
            let (step, event) = slot.plan(transaction.state())?;
            transaction.add(event);
            if step == Step::Rest {
                break;
            }
            // Commit first, so that a run after a crash knows what this step was for.
            transaction.commit();
            slot.carry_out(step, &mut transaction.store)?;
        }
        Ok(())
    });
    transaction.note(OwnFile::Attention, stepped.and(slot.sweep()));
}

/// Updates the files that only mirror the state.
fn publish(transaction: &mut Transaction<'_>, config: &Config, last_run: &LastRun) {
    let Store { folder, state, write_failure, .. } = &transaction.store;
    // A state folder that takes no writes has been reported already.
    let viewed = views::refresh(folder, state)
        .or_else(|error| if write_failure.is_some() { Ok(()) } else { Err(error) });
    let exported = metrics::write(&transaction.store, config, last_run, transaction.now);
    SlotClaim::catch_up(folder);
    transaction.note(OwnFile::Views, viewed);
    transaction.note(OwnFile::Metrics, exported);
}

/// Changes the state, as `ack` does. It waits for no check: a run holds the lock only to write.
pub fn edit_state<T>(
    setup: &Setup,
    change: impl FnOnce(&mut Transaction<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let (folder, config, now) = (&*setup.folder, setup.config(), clock::now());
    let mut transaction = Transaction::new(folder, &config.attention.log, now);
    let result = transaction.locked(|transaction| {
        transaction.store.ensure_readable()?;
        seed(transaction.state(), folder, config, now);
        let result = change(transaction)?;
        transaction.commit();
        transaction.store.ensure_kept().map(|()| result)
    })?;
    close_muted_toast(&setup.env, &mut transaction);
    Ok(result)
}

/// Takes acked or snoozed checks out of our attention item, in the file where the timer put it.
pub fn update_item(config: &Config, transaction: &mut Transaction<'_>) {
    let slot = AttentionFile::new(&config.attention, transaction.store.folder, transaction.now);
    reconcile_slot(slot.leaving_item_in_place(), transaction);
}
