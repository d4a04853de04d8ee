//! Times of the week, such as `Sat-Sun 00:00-10:00`, by the local wall clock.

mod parse;

use std::collections::BTreeSet;
use std::time::Duration;

use super::moment::{MINUTE, Moment, Zone};

const MINUTES_A_DAY: u32 = 24 * 60;
const MINUTES_A_WEEK: u32 = 7 * MINUTES_A_DAY;
/// Far enough to meet each minute of the week, even one that a change of the clocks leaves out.
const MINUTES_AHEAD: usize = 2 * MINUTES_A_WEEK as usize;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Windows(BTreeSet<Window>);

/// In minutes, from the start of Monday. It may run over into the next week.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Window {
    start: u32,
    length: u32,
}

impl Windows {
    /// An error finishes a sentence that starts with the key.
    pub fn parse(texts: &[impl AsRef<str>]) -> Result<Self, String> {
        let mut windows = BTreeSet::new();
        for text in texts.iter().map(AsRef::as_ref) {
            windows.extend(parse::window(text).map_err(|cause| {
                format!(
                    "has \"{text}\", {cause}: write a window such as \"22:00-07:00\" or \
                     \"Sat-Sun 00:00-10:00\""
                )
            })?);
        }
        Ok(Self(windows))
    }

    pub fn add(&mut self, others: &Self) {
        self.0.extend(&others.0);
    }

    pub fn contains(&self, at: Moment) -> bool {
        self.contains_in(Zone::HOST, at)
    }

    /// The first moment from `now` on that is in no window. `None` if they cover the whole week.
    pub fn end(&self, now: Moment) -> Option<Moment> {
        self.end_in(Zone::HOST, now)
    }

    /// Whether at least `length` of the time from `from` to `to` is in no window.
    pub fn leave(&self, zone: Zone, length: Duration, from: Moment, to: Moment) -> bool {
        let minutes = minutes_from(from.min(to)).take_while(|&minute| minute < from.max(to));
        let free = minutes.filter(|&minute| !self.contains_in(zone, minute));
        let wanted = length.as_secs().div_ceil(MINUTE.as_secs()) as usize;
        from.apart(to) >= length && free.take(wanted).count() == wanted
    }

    pub fn contains_in(&self, zone: Zone, at: Moment) -> bool {
        // Most have no windows, and need not read the time zone.
        if self.0.is_empty() {
            return false;
        }
        let minute = minute_of_week(zone, at);
        let since = |start| (minute + MINUTES_A_WEEK - start) % MINUTES_A_WEEK;
        self.0.iter().any(|window| since(window.start) < window.length)
    }

    /// It asks the clock about each minute, so a change of the clocks is no special case.
    fn end_in(&self, zone: Zone, now: Moment) -> Option<Moment> {
        let this_minute = Moment::default().plus(Duration::from_secs(now.unix_seconds() / 60 * 60));
        let end = minutes_from(this_minute).find(|&minute| !self.contains_in(zone, minute))?;
        Some(end.max(now))
    }
}

fn minutes_from(first: Moment) -> impl Iterator<Item = Moment> {
    std::iter::successors(Some(first), |minute| Some(minute.plus(MINUTE))).take(MINUTES_AHEAD)
}

fn minute_of_week(zone: Zone, at: Moment) -> u32 {
    let wall = at.in_zone(zone);
    let day = u32::from(wall.weekday().number_days_from_monday());
    day * MINUTES_A_DAY + u32::from(wall.hour()) * 60 + u32::from(wall.minute())
}

#[cfg(test)]
mod tests;
