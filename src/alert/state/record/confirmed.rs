//! From readings to a confirmed verdict, with its streak and its outage.

use serde::{Deserialize, Serialize};

use crate::base::moment::Moment;
use crate::base::verdict::{Parts, Reading, Reasons, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Confirmed {
    status: Status,
    since: Moment,
    pending: Option<Pending>,
    /// The present outage, or else the last one.
    outage: Option<Outage>,
    /// Whether the last UNPARSEABLE reading was a timeout.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    timed_out: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum Status {
    /// There is no reading to go by.
    #[default]
    Unknown,
    Ok,
    Bad {
        trouble: Trouble,
        reasons: Reasons,
        streak: u32,
    },
}

/// How many readings in a row it takes to turn from OK to bad, and back.
#[derive(Clone, Copy)]
pub struct Confirmation {
    pub confirm_after: u32,
    pub recover_after: u32,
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

impl Confirmed {
    pub fn unknown(since: Moment) -> Self {
        Self { since, ..Self::default() }
    }

    pub fn bad(trouble: Trouble, reasons: Reasons, streak: u32, since: Moment) -> Self {
        let mut confirmed = Self::unknown(since);
        confirmed.accept(trouble, reasons, streak, since);
        confirmed
    }

    pub fn is_known(&self) -> bool {
        self.status != Status::Unknown
    }

    pub fn trouble(&self) -> &Trouble {
        match &self.status {
            Status::Bad { trouble, .. } => trouble,
            Status::Unknown | Status::Ok => Trouble::none(),
        }
    }

    pub fn reasons(&self) -> Reasons {
        match &self.status {
            Status::Bad { reasons, .. } => reasons.clone(),
            Status::Unknown | Status::Ok => Reasons::default(),
        }
    }

    pub fn streak(&self) -> u32 {
        if let Status::Bad { streak, .. } = self.status { streak } else { 0 }
    }

    pub fn is_bad(&self) -> bool {
        matches!(self.status, Status::Bad { .. })
    }

    pub fn since(&self) -> Moment {
        self.since
    }

    pub fn pending(&self) -> Option<&Pending> {
        self.pending.as_ref()
    }

    pub fn latest(&self) -> Verdict {
        self.pending().map_or(self.trouble().verdict, |pending| pending.verdict)
    }

    pub fn timed_out(&self) -> bool {
        self.timed_out
    }

    pub fn outage(&self) -> Option<&Outage> {
        self.outage.as_ref()
    }

    /// Holds back a turn between OK and bad until enough readings agree. Returns whether this one
    /// is a transition.
    pub fn read(&mut self, reading: &Reading, needs: Confirmation, now: Moment) -> bool {
        let (verdict, reasons) = (reading.verdict, reading.reasons.clone());
        if verdict == Verdict::Unparseable {
            self.timed_out = reading.timed_out;
        }
        let earlier = self.pending.take().map_or(0, |pending| pending.runs);
        let (runs, needed) = match (self.is_bad(), verdict.is_bad()) {
            (false, true) => (earlier + 1, needs.confirm_after),
            (true, false) => (earlier + 1, needs.recover_after),
            _ => (1, 1),
        };
        if runs < needed {
            self.pending = Some(Pending { verdict, runs, reasons });
            return false;
        }
        let trouble = Trouble { verdict, parts: reading.parts.clone(), unchecked: false };
        self.accept(trouble, reasons, runs, now)
    }

    /// The verdict counts for one more run.
    pub fn stand(&mut self) {
        if let (Status::Bad { streak, .. }, None) = (&mut self.status, &self.pending) {
            *streak = streak.saturating_add(1);
        }
    }

    /// With no evidence a bad verdict stands, but an OK does not: it may be that of an earlier
    /// definition of the check.
    pub fn lack_reading(&mut self, now: Moment) {
        self.pending = None;
        self.stand();
        if self.status == Status::Ok {
            (self.status, self.since) = (Status::Unknown, now);
        }
    }

    /// Makes a check that was skipped for too long DEGRADED, unless a reading has found it bad.
    /// Returns whether that is a transition.
    pub fn go_unchecked(&mut self, why: Reasons, now: Moment) -> bool {
        self.pending = None;
        if self.is_bad() && !self.trouble().unchecked {
            self.stand();
            return false;
        }
        let trouble = Trouble { verdict: Verdict::Degraded, unchecked: true, ..Trouble::default() };
        self.accept(trouble, why, 1, now)
    }

    pub fn limit_streak(&mut self, most: u32) {
        if let Status::Bad { streak, .. } = &mut self.status {
            *streak = most.min(*streak);
        }
    }

    /// For a flapping that has ended, all of which counts as one outage.
    pub fn replace_outage(&mut self, outage: Outage) {
        self.outage = Some(outage);
    }

    pub fn times_mut(&mut self) -> impl Iterator<Item = &mut Moment> {
        let outage = self.outage.iter_mut();
        outage.flat_map(|it| it.end.iter_mut().chain([&mut it.start])).chain([&mut self.since])
    }

    /// `runs` is how many readings agreed on it. Returns whether this is a transition.
    fn accept(&mut self, trouble: Trouble, reasons: Reasons, runs: u32, now: Moment) -> bool {
        let (old, verdict) = (self.trouble(), trouble.verdict);
        let has_real_cause = old.unchecked && !trouble.unchecked;
        let is_new_verdict = verdict != old.verdict || has_real_cause;
        let is_transition = is_new_verdict || trouble.is_worse_than(old);
        if is_new_verdict || !self.is_known() {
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
        let streak = self.streak().saturating_add(runs);
        self.status =
            if verdict.is_bad() { Status::Bad { trouble, reasons, streak } } else { Status::Ok };
        is_transition
    }
}

impl Outage {
    /// One outage that covers this one and a later one, under the worse cause.
    pub fn joined_with(&self, later: &Self) -> Self {
        let worse = if later.worst > self.worst { later } else { self };
        Self { start: self.start.min(later.start), end: later.end, ..worse.clone() }
    }
}

/// The default is no trouble at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Trouble {
    pub verdict: Verdict,
    pub parts: Parts,
    /// All that is wrong is that the check has been skipped for a day.
    pub unchecked: bool,
}

impl Trouble {
    pub fn none() -> &'static Self {
        static NONE: Trouble =
            Trouble { verdict: Verdict::Ok, parts: Parts::NONE, unchecked: false };
        &NONE
    }

    /// A higher rank, a part that is new or has a higher rank, or a real cause where there was
    /// only a lack of runs.
    pub fn is_worse_than(&self, other: &Self) -> bool {
        self.is_graver_than(other) || self.parts.is_worse_than(&other.parts)
    }

    /// Whether the two differ at most in the words of their parts.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.verdict, self.unchecked) == (other.verdict, other.unchecked)
            && self.parts.is_same_as(&other.parts)
    }

    /// What is left without the parts that are muted at their source. It is OK if all are.
    pub fn audible(&self) -> Self {
        let parts = self.parts.unmuted();
        let verdict = if self.parts.has_muted() { parts.worst() } else { self.verdict };
        Self { verdict, parts, ..*self }
    }

    /// As [`Self::is_worse_than`], leaving the parts aside.
    pub fn is_graver_than(&self, other: &Self) -> bool {
        self.verdict.rank() > other.verdict.rank()
            || (other.unchecked && !self.unchecked && self.verdict.is_bad())
    }
}
