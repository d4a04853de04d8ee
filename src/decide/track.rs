//! Verdicts, streaks and outages.

use crate::check::Observation;
use crate::config::Policy;
use crate::moment::Moment;
use crate::state::{Outage, Pending, Record, Skipped};
use crate::verdict::{Reading, Reasons, Verdict};

/// Returns the reasons for a transition, if this is one.
pub fn take_in(
    record: &mut Record,
    observation: &Observation,
    policy: Policy,
    now: Moment,
) -> Option<Reasons> {
    match observation {
        Observation::Read { reading, memo, .. } => {
            record.skipped = None;
            // A probe that was abandoned has no memo, and the last one still holds.
            record.memo = memo.clone().or(record.memo.take());
            let runs = confirm(record, reading, policy)?;
            accept(record, reading, runs, now)
        }
        // A standing verdict counts as a run, or an hourly check would take hours to escalate.
        Observation::NotDue => {
            record.skipped = None;
            if record.verdict.is_bad() && record.pending.is_none() {
                record.streak = record.streak.saturating_add(1);
            }
            None
        }
        Observation::Skipped { behind } => {
            let since = record.skipped.as_ref().map_or(now, |skipped| skipped.since);
            record.skipped = Some(Skipped { since, behind: behind.clone() });
            if !record.skipped_too_long(now) {
                return None;
            }
            record.pending = None;
            let reason =
                format!("not checked since {}: it waits for {}", since.brief(), behind.join(", "));
            accept(record, &Reading::new(Verdict::Degraded, reason), 1, now)
        }
    }
}

/// Holds back a change between OK and bad until enough runs agree. Returns how many did.
fn confirm(record: &mut Record, reading: &Reading, policy: Policy) -> Option<u32> {
    let earlier = record.pending.take().map_or(0, |pending| pending.runs);
    if reading.verdict.is_bad() == record.verdict.is_bad() {
        return Some(1);
    }
    let runs = earlier + 1;
    if runs >= if reading.verdict.is_bad() { policy.confirm_after } else { policy.recover_after } {
        return Some(runs);
    }
    record.pending =
        Some(Pending { verdict: reading.verdict, runs, reasons: reading.reasons.clone() });
    None
}

fn accept(record: &mut Record, reading: &Reading, runs: u32, now: Moment) -> Option<Reasons> {
    let Reading { verdict, reasons, parts, .. } = reading.clone();
    let is_transition = verdict != record.verdict || !parts.is_subset(&record.parts);
    let open = record.outage.as_mut().filter(|outage| outage.end.is_none());
    match (open, verdict.is_bad()) {
        (Some(outage), false) => outage.end = Some(now),
        (Some(outage), true) if verdict > outage.worst => {
            (outage.worst, outage.cause) = (verdict, reasons.clone())
        }
        (None, true) => {
            record.outage =
                Some(Outage { start: now, end: None, worst: verdict, cause: reasons.clone() })
        }
        _ => {}
    }
    if verdict != record.verdict {
        record.since = now;
    }
    record.verdict = verdict;
    record.parts = parts;
    (record.streak, record.reasons) = if verdict.is_bad() {
        (record.streak.saturating_add(runs), reasons.clone())
    } else {
        (0, Reasons::default())
    };
    is_transition.then_some(reasons)
}
