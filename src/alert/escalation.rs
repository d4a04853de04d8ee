//! Which checks the attention item should list.

use super::event::Event;
use super::mute::Mute;
use super::state::State;
use super::state::escalation::{
    EscalatedCheck, EscalatedChecks, Escalation, ItemStatus, Resolution, ResolvedCheck,
};
use super::state::record::Record;
use crate::base::moment::Moment;

/// Updates the escalation from the checks' records, and opens or closes it. `holds_slot` says that
/// we have a claim on the slot: after a crash, the item may be there although the state does not
/// say so.
pub fn sync(state: &mut State, enabled: bool, holds_slot: bool, now: Moment) -> Option<Event> {
    let belongs = |name, record: &Record| {
        enabled && record.is_escalated() && !Mute::of(state, name, now).leaves_item()
    };
    let listed = state.checks.iter().filter(|(name, record)| belongs(name, record));
    let earlier = |name| state.escalation.as_ref()?.checks.get(name);
    let wanted: EscalatedChecks =
        listed.map(|(name, record)| (name.clone(), raised(record, earlier(name)))).collect();
    if wanted.is_empty() && state.escalation.is_none() {
        return None;
    }
    let mut escalation = state.escalation.take().unwrap_or(Escalation {
        since: now,
        checks: EscalatedChecks::new(),
        shown: None,
        outcomes: Default::default(),
        standing: ItemStatus::Waiting,
        returned: None,
        suppression_logged: false,
    });
    for (name, raised) in std::mem::replace(&mut escalation.checks, wanted) {
        if !escalation.checks.contains_key(&name) {
            escalation.shown.as_mut().and_then(|shown| shown.remove(&name));
            let ending = ending(state.checks.get(&name));
            escalation.outcomes.insert(name, ResolvedCheck { raised, ending, at: now });
        }
    }
    if escalation.checks.is_empty() {
        return (holds_slot || escalation.shown.is_some()).then_some(Event::Resolved(escalation));
    }
    state.escalation = Some(escalation);
    None
}

/// Whether a check has a higher rank or one more failed part than the item showed, or is new.
pub fn has_worsened(escalation: &Escalation) -> bool {
    escalation.checks.iter().any(|(name, now)| {
        let then = escalation.shown.as_ref().and_then(|shown| shown.get(name));
        then.is_none_or(|then| {
            now.verdict.rank() > then.verdict.rank() || now.parts.is_worse_than(&then.parts)
        })
    })
}

fn raised(record: &Record, earlier: Option<&EscalatedCheck>) -> EscalatedCheck {
    let flapping = record.is_flapping();
    // A check that keeps changing is listed with its worst verdict and the reasons for that, or
    // each change would rewrite the item.
    let shown = if flapping || record.has_frequent_transitions() {
        record.trouble()
    } else {
        record.confirmed()
    };
    let is_better_now = !shown.is_same_as(record.confirmed());
    // A part that is muted at its source must not bring a cleared item back.
    let shown = Some(shown.audible()).filter(|it| it.verdict.is_bad()).unwrap_or(shown.clone());
    let earlier = earlier.filter(|earlier| is_better_now && earlier.verdict == shown.verdict);
    EscalatedCheck {
        verdict: shown.verdict,
        flapping,
        parts: shown.parts,
        since: record.whole_outage().map_or(record.since(), |outage| outage.start),
        reasons: earlier.map_or_else(|| record.cause(), |earlier| earlier.reasons.clone()),
    }
}

fn ending(record: Option<&Record>) -> Resolution {
    match record {
        None => Resolution::Removed,
        Some(record) if !record.in_trouble() => Resolution::Recovered,
        Some(record) if record.is_acked() || record.is_muted_at_source() => {
            Resolution::Acknowledged
        }
        Some(_) => Resolution::Withdrawn,
    }
}
