//! A check that keeps changing its mind is told once, and again when it has settled.

use crate::state::{Flapping, Record, RunStamp};
use crate::verdict::Verdict;

const TRANSITIONS: usize = 6;
const WINDOW_RUNS: u64 = 24;
const SETTLE_RUNS: u64 = 12;

pub fn update(record: &mut Record, was: Verdict, is_transition: bool, run: RunStamp) {
    if is_transition {
        record.transitions.retain(|&earlier| run.number.abs_diff(earlier) < WINDOW_RUNS);
        record.transitions.push(run.number);
        record.transitions.drain(..record.transitions.len().saturating_sub(TRANSITIONS));
    }
    let held_for =
        record.transitions.last().map_or(SETTLE_RUNS, |&last| run.number.abs_diff(last) + 1);
    match &mut record.flapping {
        None if is_transition && record.transitions.len() == TRANSITIONS => {
            record.flapping =
                Some(Flapping { since: run.at, run: run.number, worst: was.max(record.verdict) });
        }
        Some(_) if held_for >= SETTLE_RUNS => {
            record.flapping = None;
            record.transitions.clear();
        }
        Some(flapping) => flapping.worst = flapping.worst.max(record.verdict),
        None => {}
    }
}

/// Whether it has flipped again, twelve runs or more into its flapping.
pub fn persists(record: &Record) -> bool {
    let latest = record.transitions.last().copied().unwrap_or(0);
    record.flapping.as_ref().is_some_and(|flapping| latest >= flapping.run + SETTLE_RUNS)
}
