//! Decides how bad a check counts as, for every channel and the attention file alike. Bad news goes
//! through at once. Good news is held back whenever telling it could let a spell of trouble pass
//! its bound, which is what flapping is.

use std::collections::BTreeSet;
use std::time::Duration;

use super::inputs::Tick;
use crate::moment::{DAY, HOUR, Moment};
use crate::state::{
    Flapping, Outage, RESTLESS_TRANSITIONS, Record, RunStamp, Spell, Trouble, Unconfirmed,
};
use crate::verdict::Verdict;

const SPELL_ENDS_AFTER: Duration = HOUR.saturating_mul(4);
/// How long a change between bad verdicts that is no worse must last to be told.
pub const EASING_TAKES: Duration = HOUR;
const WINDOW_RUNS: u64 = 24;
const SETTLE_RUNS: u64 = 12;

/// In any day. A channel that lags may add one message from the day before, which makes twelve.
const MOST_CHANGES: usize = 11;
/// These are told as they come, with their recoveries.
const PLAIN_OUTAGES: u32 = 2;
const CHANGES_BEFORE_FLAPPING: usize = 5;
/// What easing must leave room for: a relapse and a recovery, a second outage with two steps
/// and its recovery, and a flapping with its end.
const ROOM_AFTER_EASING: usize = 7;

/// Call it after the record has taken in this run. `wavering` is its unconfirmed bad readings, if
/// they have become too many.
pub(super) fn update(
    record: &mut Record,
    is_transition: bool,
    wavering: Option<&Unconfirmed>,
    tick: &Tick<'_>,
) {
    let run = tick.run;
    if record.skipped.is_some() && !is_transition {
        return;
    }
    count_flips(record, is_transition, tick);
    let (seen, cause) = match wavering {
        Some(bad) => (Trouble { verdict: bad.worst, ..Trouble::default() }, bad.cause.clone()),
        None => (record.confirmed(), record.reasons.clone()),
    };
    if seen.verdict.is_bad() && !record.in_trouble() {
        // Ended only now, so that four hours of OK need no write.
        record.spell.take_if(|spell| is_over(spell, run.at));
        record.spell.get_or_insert_default().outages += 1;
    }
    let Some(mut spell) = record.spell.take() else { return };
    if seen.verdict >= spell.worst {
        (spell.worst, spell.cause) = (seen.verdict, cause);
    }
    let is_calm = !record.latest().is_bad() || !(record.in_trouble() || seen.verdict.is_bad());
    spell.ok_since = is_calm.then(|| spell.ok_since.unwrap_or(run.at));

    if seen.is_worse_than(&record.trouble) {
        worsen(record, &mut spell, seen, wavering.is_some(), run);
    } else if record.flapping.is_some() {
        settle(record, &mut spell, run.at);
    } else if record.verdict.is_bad() {
        ease(record, &mut spell, run.at);
    } else if record.in_trouble() {
        recover(record, &mut spell, run);
    }
    if record.flapping.is_some() {
        record.trouble.verdict = spell.worst;
    }
    record.spell = Some(spell);
}

/// Whether it has flipped again, twelve runs or more into its flapping.
pub(super) fn flapping_persists(record: &Record) -> bool {
    record
        .flapping
        .as_ref()
        .is_some_and(|flapping| flapping.last_flip >= flapping.run + SETTLE_RUNS)
}

/// Takes one message from the spell's allowance.
pub(super) fn spend(spell: &mut Spell, now: Moment) {
    spell.changes.retain(|&change| now.apart(change) <= DAY);
    spell.changes.push(now);
}

fn count_flips(record: &mut Record, is_transition: bool, tick: &Tick<'_>) {
    let run = tick.run;
    let age = |earlier: u64| run.number.abs_diff(earlier);
    if is_transition {
        record.transitions.retain(|&earlier| age(earlier) < WINDOW_RUNS);
        record.transitions.push(run.number);
        record.transitions.drain(..record.transitions.len().saturating_sub(RESTLESS_TRANSITIONS));
    } else if record.is_restless() && record.transitions.iter().all(|&at| age(at) >= SETTLE_RUNS) {
        record.transitions.clear();
    }
    let Some(flapping) = &mut record.flapping else { return };
    if is_transition || record.pending.is_some() {
        (flapping.last_flip, flapping.steady_runs) = (run.number, 0);
    }
    if record.pending.is_none() && tick.is_run() {
        flapping.steady_runs = SETTLE_RUNS.min(flapping.steady_runs + 1);
    }
}

fn worsen(record: &mut Record, spell: &mut Spell, seen: Trouble, wavers: bool, run: RunStamp) {
    // A new part is told whatever the bound.
    if seen.is_graver_than(&record.trouble) {
        let has_said_enough = spell.flappings > 0
            || record.is_restless()
            || spent(spell, run.at) >= CHANGES_BEFORE_FLAPPING;
        let is_flapping = wavers || (spell.outages > PLAIN_OUTAGES && has_said_enough);
        if is_flapping && record.flapping.is_none() {
            begin_flapping(record, spell, run);
        }
        (record.trouble.verdict, record.trouble.unchecked) = (seen.verdict, seen.unchecked);
        spend(spell, run.at);
    }
    record.trouble.parts.extend(seen.parts);
}

fn recover(record: &mut Record, spell: &mut Spell, run: RunStamp) {
    let is_affordable = !record.is_restless() && can_afford_good_news(spell, Verdict::Ok, run.at);
    if spell.outages <= PLAIN_OUTAGES || is_affordable {
        record.trouble = Trouble::default();
    } else {
        begin_flapping(record, spell, run);
    }
    spend(spell, run.at);
}

/// Once a milder verdict or a mended part counts, a relapse is news again.
fn ease(record: &mut Record, spell: &mut Spell, now: Moment) {
    let has_lasted = now.apart(record.since) >= EASING_TAKES;
    let eased = if has_lasted {
        record.confirmed()
    } else {
        Trouble { parts: record.parts.clone(), ..record.trouble.clone() }
    };
    if eased != record.trouble && spent(spell, now) + 1 + ROOM_AFTER_EASING <= MOST_CHANGES {
        record.trouble = eased;
        spend(spell, now);
    }
}

fn begin_flapping(record: &mut Record, spell: &mut Spell, run: RunStamp) {
    let steady_runs = record.pending.is_none().into();
    record.flapping =
        Some(Flapping { since: run.at, run: run.number, last_flip: run.number, steady_runs });
    spell.flappings += 1;
    spell.outages = spell.outages.max(PLAIN_OUTAGES + 1);
}

fn settle(record: &mut Record, spell: &mut Spell, now: Moment) {
    let Some(flapping) = &record.flapping else { return };
    let is_bad = record.verdict.is_bad();
    let has_held = match spell.flappings {
        ..=1 => true,
        _ => is_bad && now.apart(record.since) >= SPELL_ENDS_AFTER,
    };
    let is_steady = has_held && flapping.steady_runs >= SETTLE_RUNS;
    let has_ended = !is_bad && is_over(spell, now);
    if !(has_ended || (is_steady && can_afford_good_news(spell, record.verdict, now))) {
        return;
    }
    if !is_bad {
        let (worst, cause) = (spell.worst, spell.cause.clone());
        record.outage = Some(Outage { start: flapping.since, end: spell.ok_since, worst, cause });
    }
    // Whether a mended part counts as mended is for `ease` to afford.
    let parts = if is_bad { record.trouble.parts.clone() } else { BTreeSet::new() };
    record.trouble = Trouble { parts, ..record.confirmed() };
    (record.flapping, record.unconfirmed) = (None, None);
    record.transitions.clear();
    spend(spell, now);
}

/// Whether, after telling `verdict`, there is room for the worst that can follow: a flapping that
/// worsens, and its end.
fn can_afford_good_news(spell: &Spell, verdict: Verdict, now: Moment) -> bool {
    let can_worsen = !spell.worst.is_critical() || verdict == Verdict::Degraded;
    spent(spell, now) + 1 + 2 + usize::from(can_worsen) <= MOST_CHANGES
}

fn spent(spell: &Spell, now: Moment) -> usize {
    spell.changes.iter().filter(|&&change| now.apart(change) <= DAY).count()
}

fn is_over(spell: &Spell, now: Moment) -> bool {
    spell.ok_since.is_some_and(|since| now.apart(since) >= SPELL_ENDS_AFTER)
}
