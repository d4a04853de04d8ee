//! Why one episode gives a channel at most 12 notifications in any day.
//!
//! Each change of a check's trouble uses one of 11. The twelfth is for a channel that lags, and
//! gets a change of the day before. Some changes are never held back, so any other is made only if
//! it leaves room for the most of those that can follow it:
//!
//! | After | These can follow unasked | Reserve |
//! |---|---|---|
//! | the episode's start | two plain outages of DEGRADED, DOWN and OK (6); flapping, a higher rank, and its end (3) | 9 |
//! | an easing, or a report's new words | the relapse and its recovery (2); the second plain outage (3); flapping and its end (2) | 7 |
//! | a later recovery or a settling, while the rank can still rise | flapping, a higher rank, and its end | 3 |
//! | the same, once it cannot | flapping and its end | 2 |
//!
//! The rows count on `flapping.rs`: after the plain outages, and once five are used, the next
//! worsening begins a flapping. Reminders, the end of an ack, and parts that are new or worse are
//! outside the bound. A part that hovers still keeps to it, since each relapse takes an easing.

use serde::{Deserialize, Serialize};

use crate::base::moment::{DAY, Moment};

const CHANGES_A_DAY: usize = 11;

/// The rows of the table that are for a change which can be held back.
#[derive(Clone, Copy)]
pub(super) enum Reserve {
    AfterEasing = 7,
    WhileRankCanRise = 3,
    AtTopRank = 2,
}

/// When the trouble changed, in the last day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Budget(Vec<Moment>);

impl Budget {
    pub fn used(&self, now: Moment) -> usize {
        self.0.iter().filter(|&&change| now.apart(change) <= DAY).count()
    }

    /// Whether one more change leaves `reserve`.
    pub fn allows(&self, reserve: Reserve, now: Moment) -> bool {
        self.used(now) + (reserve as usize) < CHANGES_A_DAY
    }

    pub fn spend(&mut self, now: Moment) {
        self.0.retain(|&change| now.apart(change) <= DAY);
        self.0.push(now);
    }

    pub fn times_mut(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.0.iter_mut()
    }
}
