//! Moves one check on by one run.

use super::inputs::Tick;
use super::{mute, spell, track};
use crate::check::Observation;
use crate::config::Policy;
use crate::journal::Event;
use crate::state::history::Change;
use crate::state::{Basis, Mute, Record, State};
use crate::verdict::Verdict;

pub(super) fn advance(
    state: &mut State,
    tick: &Tick<'_>,
    name: &str,
    policy: Policy,
    observation: &Observation,
) -> Vec<Event> {
    let (run, check) = (tick.run, || name.to_owned());
    let before = state.checks.remove(name).unwrap_or(Record { since: run.at, ..Record::default() });
    let mut record = Record { alert: policy.alert, ..before.clone() };

    let transition = track::take_in(&mut record, observation, policy, run.at);
    if !tick.is_run() {
        record.streak = record.streak.min(before.streak.max(1));
        record.looks += 1;
    }
    let is_paused = record.paused_since.is_some();
    let wavering = track::wavering(&record).filter(|_| !is_paused).cloned();
    if !is_paused {
        spell::update(&mut record, transition.is_some(), wavering.as_ref(), tick);
    }
    mute::end_ack(&mut record, &before);
    let mute =
        Mute { acked: record.acked.is_some(), paused: is_paused, ..Mute::of(state, name, run.at) };
    let may_escalate = !mute.silences_known_trouble() && !record.is_excused(run.at);
    escalate(&mut record, tick, policy, may_escalate);

    let (from, to) = (before.verdict, record.verdict);
    let line = match (transition, wavering) {
        (Some(reasons), _) => Some(Event::Transition { check: check(), from, to, reasons }),
        (None, Some(bad)) if bad.worst.rank() > before.trouble.verdict.rank() => {
            Some(Event::Wavering { check: check(), worst: bad.worst, reasons: bad.cause })
        }
        (None, _) => None,
    };
    // A record that was seeded before the first run has no history yet.
    let earlier = observed_verdict(&before).filter(|_| state.run.is_some() || before.looks > 0);
    let history = history_of(name, earlier, &record).map(Event::History);
    state.checks.insert(check(), record);
    line.into_iter().chain(history).collect()
}

fn escalate(record: &mut Record, tick: &Tick<'_>, policy: Policy, may_escalate: bool) {
    let Some(threshold) = policy.escalate_after.filter(|_| policy.alert && record.in_trouble())
    else {
        record.escalated = false;
        return;
    };
    let has_lasted = record.streak >= threshold && record.pending.is_none();
    let keeps_flapping = tick.is_run() && spell::flapping_persists(record);
    record.escalated |= may_escalate && (has_lasted || keeps_flapping);
}

fn observed_verdict(record: &Record) -> Option<Verdict> {
    (!record.is_unobserved() && record.basis != Basis::Nothing).then_some(record.verdict)
}

fn history_of(name: &str, earlier: Option<Verdict>, record: &Record) -> Option<Change> {
    let check = name.to_owned();
    match (earlier, observed_verdict(record)) {
        (from, to) if from == to => None,
        (from, Some(to)) => {
            Some(Change::Verdict { check, from, to, cause: record.reasons.to_string() })
        }
        (from, None) => Some(Change::Skipped { check, from: from? }),
    }
}
