//! Entries are in the order of their runs, and their times are what the clock said. Where the two
//! disagree, the order is right.

use crate::base::moment::Moment;
use crate::store::logs::{Change, Entry};

/// Corrects the entries' times, so that they never go back and none is later than `now`.
pub(super) fn straighten(entries: &mut [Entry], now: Moment) {
    let mut times: Vec<&mut Moment> = Vec::new();
    // Where in `times` each gap ends.
    let mut gap_ends: Vec<usize> = Vec::new();
    for Entry { at, change, .. } in entries {
        let landed = *at;
        undo_leap(&mut times, &mut gap_ends, landed);
        if let Change::Gap { since } = change {
            if *since < landed {
                gap_ends.push(times.len() + 1);
            } else if times.last().is_some_and(|last| **last == landed) {
                *since = landed;
            }
            times.push(since);
        }
        times.push(at);
    }

    let mut next = now;
    for time in times.iter_mut().rev() {
        next = if **time > now { next } else { **time };
        **time = next;
    }
    // While the clock is behind an earlier entry, entries get that entry's time.
    let mut latest = Moment::default();
    for time in times {
        latest = latest.max(*time);
        *time = latest;
    }
}

/// If the clock comes back to a time inside a gap, it had jumped ahead, and the gap is not real.
fn undo_leap(times: &mut [&mut Moment], gap_ends: &mut Vec<usize>, landed: Moment) {
    while let Some(end) = gap_ends.pop_if(|end| *times[*end] > landed) {
        if *times[end - 1] <= landed {
            times[end..].iter_mut().for_each(|time| **time = landed);
        }
    }
}
