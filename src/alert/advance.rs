//! Applies one observation to one check, and says what is to be logged.

use super::Tick;
use super::clock::RunStamp;
use super::event::Event;
use super::mute::Mute;
use super::observation::Observation;
use super::record::{Confirmation, Record};
use super::state::State;
use crate::base::verdict::{Reasons, Verdict};
use crate::config::Policy;
use crate::store::history::Change;

pub(super) fn advance(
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
