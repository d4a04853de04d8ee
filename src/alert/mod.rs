//! Every rule from a reading to a notification, as functions of the state, the [`rules`] and a
//! [`Clock`]. Nothing here reads the time, a file or a bus. What is to be logged comes back as
//! [`Event`]s.
//!
//! [`tick`] applies each observation to its check's record, in `state/`. `reason` compares that with
//! what a channel was last sent, `due` makes a notification of the difference, and `ledger` records
//! the channel's answer. `escalation` says what the attention item should list.

pub mod clock;
pub mod due;
pub mod escalation;
pub mod event;
mod id;
mod last_run;
pub mod ledger;
mod memo;
pub mod mute;
pub mod notification;
pub mod observation;
pub mod own_faults;
mod reason;
pub mod retry;
pub mod rules;
pub mod state;

pub use self::clock::Clock;
pub use self::event::{Change, Event};
pub use self::id::{ChannelId, HOOK_PREFIX};
pub use self::last_run::{LastRun, Sample};
pub use self::ledger::Receipt;
pub use self::memo::{Memo, Remembered};
pub use self::mute::Mute;
pub use self::observation::{Observation, Observations};
use self::rules::Rules;
pub use self::rules::{Policy, Trigger};
use self::state::record::Confirmation;
pub use self::state::record::Record;
pub use self::state::{FaultId, LogFile, OwnFile, State, ToastId};
use crate::base::moment::RunStamp;
use crate::base::verdict::{Reasons, Verdict};

/// The inputs of one timer run or manual check, apart from its observations.
pub struct Tick<'a> {
    pub rules: &'a Rules,
    pub config_fault: Option<&'a str>,
    pub clock: Clock,
    pub kind: TickKind<'a>,
}

#[derive(Clone, Copy)]
pub enum TickKind<'a> {
    /// `began_with` is the state as it was when the checks were started.
    Run { began_with: &'a State },
    /// By `check`, `job` or `report`. It does not count as a timer run, so it lengthens no streak.
    ManualCheck,
}

impl Tick<'_> {
    pub fn is_run(&self) -> bool {
        matches!(self.kind, TickKind::Run { .. })
    }

    pub(super) fn stamp(&self) -> RunStamp {
        if self.is_run() { self.clock.run_stamp() } else { self.clock.manual_stamp() }
    }

    /// Whether a manual check has stored a newer reading while this run's checks ran.
    pub(super) fn is_superseded(&self, state: &State, name: &str) -> bool {
        matches!(self.kind, TickKind::Run { began_with } if is_superseded(name, began_with, state))
    }
}

/// Whether `state` has a newer reading of the check than an observation that started from
/// `began_with`.
pub fn is_superseded(name: &str, began_with: &State, state: &State) -> bool {
    let revision = |state: &State| state.checks.get(name).map_or(0, Record::revision);
    revision(state) > revision(began_with)
}

/// Applies the observations to the state, and records what each channel has yet to be sent.
pub fn tick(state: &mut State, tick: &Tick<'_>, observations: &Observations) -> Vec<Event> {
    let (rules, run) = (tick.rules, tick.stamp());
    if tick.clock.has_come_back() {
        state.undo_leap(run.at);
    }
    let before = state.clone();
    own_faults::date_new_faults(state, &tick.clock);
    let gap = tick.clock.gap_since().filter(|_| tick.is_run());
    let mut events = Vec::from_iter(gap.map(|since| Event::History(Change::Gap { since })));
    if tick.is_run() && rules.is_complete {
        events.extend(drop_removed(state, tick));
        ledger::drop_removed(state, rules);
    }
    ledger::open_missing(state, rules);
    ledger::note_patterns(state, rules, &tick.clock);
    mute::end_snoozes(state, run.at);

    for check in &rules.checks {
        let Some(seen) = observations.get(&check.name) else { continue };
        let seen = if tick.is_superseded(state, &check.name) { &Observation::NotDue } else { seen };
        events.extend(advance(state, tick, &check.name, check.policy, seen));
    }
    for (name, fault) in own_faults::of_config_and_hooks(state, tick) {
        events.extend(own_faults::report(state, tick, &name, fault));
    }
    ledger::note_unsent(state, rules, run.at);
    // A run that changes nothing leaves its stamp out too, so that the state need not be written.
    if tick.is_run() && (*state != before || !events.is_empty() || state.run.is_none()) {
        state.run = Some(run);
    }
    events
}

/// For a stored field that is left out while it has its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn drop_removed(state: &mut State, tick: &Tick<'_>) -> Vec<Event> {
    let mut gone = Vec::new();
    for (name, record) in &state.checks {
        let is_wanted = tick.rules.check(name).is_some()
            || record.is_own() && own_faults::applies(name, tick.rules)
            || tick.is_superseded(state, name);
        if !is_wanted {
            gone.push(name.clone());
        }
    }
    let mut events = Vec::new();
    for check in gone {
        let was = state.checks.remove(&check).unwrap_or_default().verdict();
        state.snoozes.retain(|snooze| snooze.check.as_ref() != Some(&check));
        events.push(Event::History(Change::Removed { check: check.clone(), from: was }));
        events.push(Event::Removed { check, was });
    }
    events
}

/// Applies one observation to one check, and says what is to be logged.
fn advance(
    state: &mut State,
    tick: &Tick<'_>,
    name: &str,
    policy: Policy,
    observation: &Observation,
) -> Vec<Event> {
    let (run, check) = (tick.stamp(), || name.to_owned());
    let before = state.checks.remove(name).unwrap_or_else(|| Record::new(run.at));
    let mut record = before.clone();
    record.set_alerts(policy.alert);
    record.set_own(tick.rules.check(name).is_none());

    let transition = take_in(&mut record, observation, policy, run);
    if !tick.is_run() {
        // A manual check may start a streak. Only timer runs lengthen one.
        record.limit_streak(before.streak().max(1));
    }
    let (from, to) = (before.verdict(), record.verdict());
    let is_report = matches!(observation, Observation::Read { reading, .. } if reading.is_report);
    let is_reworded = is_report && transition.is_none() && record.reword(&before, run.at);
    let logged = if is_reworded { Some(record.reasons()) } else { transition.clone() };
    let line = match (logged, record.unconfirmed_failures()) {
        (Some(reasons), _) => Some(Event::Transition { check: check(), from, to, reasons }),
        (None, Some((worst, cause))) if worst.rank() > before.trouble().verdict.rank() => {
            Some(Event::UnconfirmedFailures { check: check(), worst, reasons: cause.clone() })
        }
        (None, _) => None,
    };
    record.update_episode(transition.is_some(), run, tick.is_run());

    if before.is_acked() && !record.is_acked() && record.in_trouble() {
        log::debug!("check {name}: its ack has ended");
        let sent = state.ledgers.values_mut().filter_map(|ledger| ledger.last_sent.get_mut(name));
        sent.for_each(|last_sent| last_sent.ack_ended = true);
    }

    let mute = Mute::of_record(state, name, Some(&record), run.at);
    let may_escalate = !mute.silences_known_trouble() && !record.is_excused();
    let is_escalated = policy.escalate_after.filter(|_| policy.alert).is_some_and(|threshold| {
        let has_lasted = record.streak() >= threshold && record.pending().is_none();
        let keeps_flapping = tick.is_run() && record.keeps_flapping();
        record.is_escalated() || (may_escalate && (has_lasted || keeps_flapping))
    });
    record.set_escalated(is_escalated);
    // A run that changes nothing leaves the revision alone, so that it need not write the state.
    if !tick.is_run() || (matches!(observation, Observation::Read { .. }) && record != before) {
        record.raise_revision();
    }

    // A record that was seeded before the first run is not in the history yet.
    let is_in_history = state.run.is_some() || before.revision() > 0;
    let earlier = observed_verdict(&before).filter(|_| is_in_history);
    let history = history_of(name, earlier, &record).map(Event::History);
    state.checks.insert(check(), record);
    line.into_iter().chain(history).collect()
}

/// Returns the reasons of the transition, if this is one.
fn take_in(
    record: &mut Record,
    observation: &Observation,
    Policy { confirm_after, recover_after, .. }: Policy,
    run: RunStamp,
) -> Option<Reasons> {
    let now = run.at;
    match observation {
        Observation::Read { reading, memo, .. } => {
            record.remember(memo.as_ref());
            return record.read(reading, Confirmation { confirm_after, recover_after }, now);
        }
        Observation::Skipped { behind } => return record.skip(behind, run),
        Observation::Awaited { memo, .. } => {
            record.remember(memo.as_ref());
            record.await_reading(now);
        }
        Observation::NotDue => record.stand(now),
        Observation::Paused => record.pause(run),
    }
    None
}

fn observed_verdict(record: &Record) -> Option<Verdict> {
    (!record.is_unobserved() && record.has_verdict()).then_some(record.verdict())
}

fn history_of(name: &str, earlier: Option<Verdict>, record: &Record) -> Option<Change> {
    let check = name.to_owned();
    match (earlier, observed_verdict(record)) {
        (from, to) if from == to => None,
        (from, Some(to)) => {
            Some(Change::Verdict { check, from, to, cause: record.reasons().to_string() })
        }
        (from, None) => Some(Change::Skipped { check, from: from? }),
    }
}

#[cfg(test)]
mod tests;
