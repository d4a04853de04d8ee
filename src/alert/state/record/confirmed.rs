//! From an alert's readings to its confirmed verdict, with its streak and its outage.

use serde::{Deserialize, Serialize};

use super::Turn;
use crate::base::moment::Moment;
use crate::base::verdict::{Reading, Reasons, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Confirmed {
    pub trouble: Trouble,
    /// Empty while OK: those reasons change on quiet runs, so they are kept in `last_run`.
    pub reasons: Reasons,
    pub streak: u32,
    pub since: Moment,
    pub pending: Option<Pending>,
    /// The present outage, or else the last one.
    pub outage: Option<Outage>,
    /// Whether the last UNPARSEABLE reading was a timeout.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed_out: bool,
}

/// The default is no trouble at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Trouble {
    pub verdict: Verdict,
    /// All that is wrong is that the check has been skipped for a day.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
}

/// Readings that wait for `confirm_after` or `recover_after`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Pending {
    pub verdict: Verdict,
    pub runs: u32,
    pub reasons: Reasons,
}

/// From a first bad verdict to the next OK. `history` lists these as `incidents`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Outage {
    pub start: Moment,
    pub end: Option<Moment>,
    pub worst: Verdict,
    pub cause: Reasons,
}

/// How often a check has failed before this reading. A bad reading of any of its alerts counts on
/// from here, so that failures whose names keep changing are confirmed and escalated too.
#[derive(Clone, Copy, Default)]
pub struct Lead {
    pub readings: u32,
    pub streak: u32,
}

impl Confirmed {
    pub fn is_bad(&self) -> bool {
        self.trouble.verdict.is_bad()
    }

    /// The verdict of the last reading, confirmed or not.
    pub fn latest(&self) -> Verdict {
        self.pending.as_ref().map_or(self.trouble.verdict, |pending| pending.verdict)
    }

    /// Holds back a turn between OK and bad until enough readings agree. Returns whether this one
    /// is a transition.
    pub fn read(&mut self, reading: &Reading, lead: Lead, turn: Turn) -> bool {
        let verdict = reading.verdict;
        if verdict == Verdict::Unparseable {
            self.timed_out = reading.timed_out;
        }
        let earlier = self.pending.take().map_or(0, |pending| pending.runs);
        let (runs, needed) = match (self.is_bad(), verdict.is_bad()) {
            (false, true) => (earlier.max(lead.readings) + 1, turn.policy.confirm_after),
            (true, false) => (earlier + 1, turn.policy.recover_after),
            _ => (1, 1),
        };
        if runs < needed {
            self.pending = Some(Pending { verdict, runs, reasons: reading.reasons.clone() });
            return false;
        }
        let streak = self.streak.max(lead.streak);
        // A manual check may start a streak. Only timer runs lengthen one.
        let streak = if turn.is_timer_run { runs.max(streak.saturating_add(1)) } else { streak };
        self.accept(verdict.into(), &reading.reasons, streak.max(1), turn.run.at)
    }

    /// The verdict counts for one more run.
    pub fn stand(&mut self, turn: Turn) {
        if self.is_bad() && self.pending.is_none() && turn.is_timer_run {
            self.streak = self.streak.saturating_add(1);
        }
    }

    /// Returns whether this is a transition.
    pub fn accept(
        &mut self,
        trouble: Trouble,
        reasons: &Reasons,
        streak: u32,
        now: Moment,
    ) -> bool {
        let verdict = trouble.verdict;
        let has_real_cause = self.trouble.unchecked && !trouble.unchecked;
        let is_transition = verdict != self.trouble.verdict || has_real_cause;
        if is_transition {
            self.since = now;
        }
        let cause = reasons.clone();
        match (self.outage.as_mut().filter(|outage| outage.end.is_none()), verdict.is_bad()) {
            (Some(open), false) => open.end = Some(now),
            (Some(open), true) if verdict > open.worst || has_real_cause => {
                (open.worst, open.cause) = (verdict, cause);
            }
            (None, true) => {
                self.outage = Some(Outage { start: now, end: None, worst: verdict, cause });
            }
            _ => {}
        }
        self.trouble = trouble;
        self.reasons = if verdict.is_bad() { reasons.clone() } else { Reasons::default() };
        self.streak = if verdict.is_bad() { streak } else { 0 };
        is_transition
    }

    pub fn times_mut(&mut self) -> impl Iterator<Item = &mut Moment> {
        let outage = self.outage.iter_mut();
        outage.flat_map(|it| it.end.iter_mut().chain([&mut it.start])).chain([&mut self.since])
    }
}

impl Outage {
    /// One outage that covers this one and another, under the worse cause.
    pub fn joined_with(&self, later: &Self) -> Self {
        let worse = if later.worst > self.worst { later } else { self };
        Self { start: self.start.min(later.start), end: later.end, ..worse.clone() }
    }
}

impl Trouble {
    /// A higher rank, or a real cause where there was only a lack of runs.
    pub fn is_worse_than(self, other: Self) -> bool {
        self.verdict.rank() > other.verdict.rank()
            || (other.unchecked && !self.unchecked && self.verdict.is_bad())
    }
}

impl From<Verdict> for Trouble {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, unchecked: false }
    }
}
