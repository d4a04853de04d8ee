//! Verdicts, streaks and outages.

use crate::check::Observation;
use crate::config::Policy;
use crate::moment::Moment;
use crate::state::{Basis, Outage, Pending, Record, Skipped, Unconfirmed};
use crate::verdict::{Reading, Reasons, Verdict};

/// This many unconfirmed bad readings among the last `READINGS_KEPT` are flapping.
pub const WAVERING_READINGS: u32 = 12;
pub const READINGS_KEPT: u32 = 24;

/// Returns the reasons for a transition, if this is one.
pub fn take_in(
    record: &mut Record,
    observation: &Observation,
    policy: Policy,
    now: Moment,
) -> Option<Reasons> {
    if !matches!(observation, Observation::Paused) {
        end_pause(record, now);
    }
    match observation {
        Observation::Paused => {
            record.paused_since.get_or_insert(now);
            None
        }
        Observation::Read { reading, memo, .. } => {
            resume(record, now);
            // A probe that was abandoned has no memo, and the last one still holds.
            record.memo = memo.clone().or(record.memo.take());
            let runs = confirm(record, reading, policy);
            count_unconfirmed(record, reading, runs.is_some());
            accept(record, reading, Basis::Reading, runs?, now)
        }
        // No evidence: trouble stands, and an OK from what the check was earlier does not.
        Observation::Awaited { memo, .. } => {
            resume(record, now);
            record.memo = memo.clone().or(record.memo.take());
            record.pending = None;
            lengthen_streak(record);
            if !record.verdict.is_bad() && record.basis != Basis::Nothing {
                (record.basis, record.since) = (Basis::Nothing, now);
            }
            None
        }
        // A standing verdict counts as a run, or an hourly check would take hours to escalate.
        Observation::NotDue => {
            resume(record, now);
            lengthen_streak(record);
            None
        }
        Observation::Skipped { behind } => skip(record, behind, now),
    }
}

/// Its bad readings, if it has just had one too many that was never confirmed. An unbroken series
/// is only on its way to a high `confirm_after`.
pub fn wavering(record: &Record) -> Option<&Unconfirmed> {
    let pending = record.pending.as_ref().filter(|pending| pending.verdict.is_bad())?;
    record.unconfirmed.as_ref().filter(|unconfirmed| {
        unconfirmed.readings.count_ones() >= WAVERING_READINGS && pending.runs < WAVERING_READINGS
    })
}

fn skip(record: &mut Record, behind: &[String], now: Moment) -> Option<Reasons> {
    let since = record.skipped.as_ref().map_or(now, |skipped| skipped.since);
    record.skipped = Some(Skipped { since, behind: behind.to_vec() });
    if !record.skipped_too_long(now) {
        return None;
    }
    record.pending = None;
    // Not looking is no reason to think better of it.
    if record.verdict.is_bad() && record.basis == Basis::Reading {
        lengthen_streak(record);
        return None;
    }
    let reason = format!("not checked since {}: it waits for {}", since.brief(), behind.join(", "));
    accept(record, &Reading::new(Verdict::Degraded, reason), Basis::Skipping, 1, now)
}

/// A pause stops the clocks: it is neither time spent skipped nor time spent OK.
fn end_pause(record: &mut Record, now: Moment) {
    let Some(start) = record.paused_since.take() else { return };
    let skipped_since = record.skipped.as_mut().map(|skipped| &mut skipped.since);
    let ok_since = record.spell.as_mut().and_then(|spell| spell.ok_since.as_mut());
    for since in skipped_since.into_iter().chain(ok_since) {
        *since = since.plus(now.since(start));
    }
}

/// Time spent skipped is no time spent OK.
fn resume(record: &mut Record, now: Moment) {
    if let Some(skipped) = record.skipped.take()
        && let Some(ok_since) = record.spell.as_mut().and_then(|spell| spell.ok_since.as_mut())
    {
        *ok_since = ok_since.plus(now.since(skipped.since));
    }
}

fn lengthen_streak(record: &mut Record) {
    if record.verdict.is_bad() && record.pending.is_none() {
        record.streak = record.streak.saturating_add(1);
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

fn count_unconfirmed(record: &mut Record, reading: &Reading, is_confirmed: bool) {
    let is_bad = reading.verdict.is_bad();
    let mut recent = record.unconfirmed.take().unwrap_or_default();
    recent.readings = (recent.readings << 1 | u32::from(is_bad)) % (1 << READINGS_KEPT);
    if reading.verdict >= recent.worst {
        (recent.worst, recent.cause) = (reading.verdict, reading.reasons.clone());
    }
    // After this many OK readings the older ones can make no difference, and runs are quiet again.
    let can_matter = recent.readings.trailing_zeros() <= READINGS_KEPT - WAVERING_READINGS;
    record.unconfirmed = (can_matter && !(is_bad && is_confirmed)).then_some(recent);
}

fn accept(
    record: &mut Record,
    reading: &Reading,
    basis: Basis,
    runs: u32,
    now: Moment,
) -> Option<Reasons> {
    let (verdict, reasons) = (reading.verdict, &reading.reasons);
    let has_real_cause = record.basis == Basis::Skipping && basis == Basis::Reading;
    let is_transition =
        verdict != record.verdict || has_real_cause || !reading.parts.is_subset(&record.parts);
    let open = record.outage.as_mut().filter(|outage| outage.end.is_none());
    match (open, verdict.is_bad()) {
        (Some(outage), false) => outage.end = Some(now),
        (Some(outage), true) if verdict > outage.worst || has_real_cause => {
            (outage.worst, outage.cause) = (verdict, reasons.clone())
        }
        (None, true) => {
            record.outage =
                Some(Outage { start: now, end: None, worst: verdict, cause: reasons.clone() })
        }
        _ => {}
    }
    if verdict != record.verdict || basis != record.basis {
        record.since = now;
    }
    (record.verdict, record.basis, record.parts) = (verdict, basis, reading.parts.clone());
    (record.streak, record.reasons) = if verdict.is_bad() {
        (record.streak.saturating_add(runs), reasons.clone())
    } else {
        (0, Reasons::default())
    };
    is_transition.then(|| reasons.clone())
}
