//! What is remembered of a job's runs, of which its manager knows only the last.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::facts::Facts;
use crate::base::moment::{Moment, Zone};

const TOO_MANY_DAYS: usize = 3;

/// The days on which a condition has skipped it since it last ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Skips {
    days: BTreeSet<i32>,
    /// The monotonic time of the skip that added the last day. It must not count again if a step of
    /// the clock gives it another date.
    counted: Duration,
    /// The monotonic start of the run before the skips.
    ran: Option<Duration>,
}

impl Skips {
    pub fn after(earlier: Option<&Self>, facts: &Facts, zone: Zone) -> Option<Self> {
        let unit = &facts.unit;
        let ran = unit.main_started.map(|start| start.monotonic);
        // A new manager knows of no run at all.
        let has_run =
            |skips: &Self| (ran.is_some() && ran != skips.ran) || unit.active_state == "active";
        let earlier = earlier.filter(|skips| !has_run(skips)).cloned();
        let Some(skipped) = unit.skipped.filter(|_| unit.is_inactive()) else { return earlier };
        let mut skips = earlier.unwrap_or(Self { ran, ..Self::default() });
        let day = facts.date(skipped).in_zone(zone).to_julian_day();
        if !skips.are_too_many() && skips.counted != skipped.monotonic && skips.days.insert(day) {
            skips.counted = skipped.monotonic;
        }
        Some(skips)
    }

    pub fn are_too_many(&self) -> bool {
        self.days.len() >= TOO_MANY_DAYS
    }
}

/// What `max_age` counts from: the last success, or else when the job was first seen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastSuccess {
    pub at: Moment,
    /// Its monotonic time, by which it is known again. `None` before the first success.
    pub run: Option<Duration>,
}

impl LastSuccess {
    pub fn after(earlier: Option<Self>, facts: &Facts) -> Self {
        let earlier = earlier.unwrap_or(Self { at: facts.wall, run: None });
        match facts.unit.succeeded.filter(|_| !facts.is_busy()) {
            Some(end) if earlier.run != Some(end.monotonic) => {
                Self { at: facts.date(end), run: Some(end.monotonic) }
            }
            // A clock that was set back must not stretch the limit.
            _ => Self { at: earlier.at.min(facts.wall), ..earlier },
        }
    }
}
