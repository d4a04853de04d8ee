//! Mends the times that were stored while the clock was far ahead. Left alone, an outage that began
//! then would have no length, and be shown as starting next year.

use crate::moment::Moment;
use crate::state::{Record, State};

/// Call it when the clock has come back. What is dated after `now` happened just now.
pub fn undo(state: &mut State, now: Moment) {
    let of_checks = state.checks.values_mut().flat_map(times_of);
    let of_faults = state.faults.values_mut().map(|fault| &mut fault.since);
    let of_ledgers = state.ledgers.values_mut().flat_map(|ledger| {
        let heard = ledger.heard.values_mut().map(|heard| &mut heard.at);
        heard.chain(ledger.unsent.values_mut().map(|unsent| &mut unsent.since))
    });
    for time in of_checks.chain(of_faults).chain(of_ledgers) {
        *time = now.min(*time);
    }
}

fn times_of(record: &mut Record) -> Vec<&mut Moment> {
    let mut times = vec![&mut record.since];
    times.extend(record.skipped.as_mut().map(|skipped| &mut skipped.since));
    times.extend(record.flapping.as_mut().map(|flapping| &mut flapping.since));
    if let Some(outage) = &mut record.outage {
        times.push(&mut outage.start);
        times.extend(&mut outage.end);
    }
    if let Some(spell) = &mut record.spell {
        times.extend(spell.changes.iter_mut().chain(&mut spell.ok_since));
    }
    times
}
