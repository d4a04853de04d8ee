//! Time to catch up after a boot, a resume, a jump of the clock or a `pause`, for a check with a `max_age`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::alert::Clock;
use crate::base::moment::{MINUTE, Moment};
use crate::probe::contract::Attempt;

const LONGEST_GRACE: Duration = MINUTE.saturating_mul(30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grace {
    boot: String,
    slept_seconds: u64,
    /// The first run after the last such interruption that earned time to catch up.
    grace_from: Option<Moment>,
    /// Whether the last reading was OK only thanks to that time.
    excused: bool,
}

impl Grace {
    /// Notices an interruption since `last`, and starts the grace of a check that was OK before
    /// it. `beat` is its latest sign of life.
    pub fn follow(
        last: Option<Self>,
        attempt: &Attempt,
        beat: Option<Moment>,
        clock: &Clock,
    ) -> anyhow::Result<Self> {
        let (boot, slept_seconds) = (attempt.context.boot_id()?.clone(), clock.slept_seconds());
        let (Some(record), Some(last)) = (&attempt.record, last) else {
            return Ok(Self { boot, slept_seconds, grace_from: None, excused: false });
        };
        if boot == last.boot && !record.is_paused() && !clock.was_interrupted(last.slept_seconds) {
            return Ok(last);
        }
        // Grace does not earn more grace, or a machine that wakes briefly would never be DOWN.
        let earned = !record.latest().is_bad() && (!last.excused || beat >= last.grace_from);
        let grace_from = if earned { Some(clock.now()) } else { last.grace_from };
        Ok(Self { boot, slept_seconds, grace_from, excused: false })
    }

    pub fn is_excused(&self) -> bool {
        self.excused
    }

    /// If the check is late and has grace left, the end of a sentence that says so.
    pub fn excuse(&mut self, is_late: bool, max_age: Duration, now: Moment) -> Option<String> {
        let length = max_age.min(LONGEST_GRACE);
        let from = self.grace_from.filter(|&from| is_late && now.apart(from) < length);
        self.excused = from.is_some();
        let until = from?.plus(length).brief();
        Some(format!("has until {until} to catch up after a boot, a resume or a pause"))
    }
}
