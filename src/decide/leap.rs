//! Mends the times that were stored while the clock was far ahead. Left alone, an outage that began
//! then would have no length, and be shown as starting next year.

use crate::moment::Moment;
use crate::state::{Record, State};

/// Call it when the clock has come back. What is dated after `now` happened just now.
pub fn undo(state: &mut State, now: Moment) {
    let of_checks = state.checks.values_mut().flat_map(Record::times_mut);
    let of_faults = state.faults.values_mut().map(|fault| &mut fault.since);
    let of_ledgers = state.ledgers.values_mut().flat_map(|ledger| {
        let heard = ledger.heard.values_mut().map(|heard| &mut heard.at);
        heard.chain(ledger.unsent.values_mut().map(|unsent| &mut unsent.since))
    });
    for time in of_checks.chain(of_faults).chain(of_ledgers) {
        *time = now.min(*time);
    }
}
