//! What is known of one check.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Memo;
use crate::moment::{DAY, Moment};
use crate::verdict::{Reasons, Verdict};

/// This many transitions close together make a check restless.
pub const RESTLESS_TRANSITIONS: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Record {
    /// The confirmed verdict.
    pub verdict: Verdict,
    pub basis: Basis,
    pub since: Moment,
    pub streak: u32,
    /// Empty while OK: those reasons change on quiet ticks, so they live in `last_run`.
    pub reasons: Reasons,
    /// The things that have failed, for a check that watches many.
    pub parts: BTreeSet<String>,
    pub alert: bool,
    pub pending: Option<Pending>,
    pub unconfirmed: Option<Unconfirmed>,
    pub skipped: Option<Skipped>,
    /// The first run of its present `pause`.
    pub paused_since: Option<Moment>,
    /// The present outage, or else the last one.
    pub outage: Option<Outage>,
    /// Run numbers of the latest transitions.
    pub transitions: Vec<u64>,
    /// What people are to know. It worsens with the verdict, and may improve later than it.
    pub trouble: Trouble,
    pub spell: Option<Spell>,
    pub flapping: Option<Flapping>,
    pub escalated: bool,
    /// The verdict that someone acknowledged.
    pub acked: Option<Verdict>,
    pub memo: Option<Memo>,
    /// How often it was seen between runs. By this a run knows that its own reading is the older.
    pub looks: u64,
}

/// What a verdict rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// No reading has been accepted yet, so its OK means nothing.
    #[default]
    Nothing,
    Reading,
    /// It is DEGRADED only because it has been skipped for too long.
    Skipping,
}

/// How bad things are. The default is no trouble at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Trouble {
    pub verdict: Verdict,
    pub parts: BTreeSet<String>,
    /// All that is wrong is that the check has not run.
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

/// Recent bad readings that `confirm_after` never let through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Unconfirmed {
    /// A bit for each recent reading, set if it was bad. The lowest is the latest.
    pub readings: u32,
    pub worst: Verdict,
    pub cause: Reasons,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Skipped {
    pub since: Moment,
    pub behind: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Outage {
    pub start: Moment,
    pub end: Option<Moment>,
    pub worst: Verdict,
    pub cause: Reasons,
}

/// Lasts from a first outage until the check has been OK for four hours on end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Spell {
    pub outages: u32,
    pub flappings: u32,
    /// When it gave people news, in the last day.
    pub changes: Vec<Moment>,
    pub worst: Verdict,
    pub cause: Reasons,
    /// When its steady OK readings began, put forward by any time that it was skipped.
    pub ok_since: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Flapping {
    pub since: Moment,
    /// The run in which it began.
    pub run: u64,
    /// The run in which it last changed its mind.
    pub last_flip: u64,
    pub steady_runs: u64,
}

impl Record {
    pub fn in_trouble(&self) -> bool {
        self.trouble.verdict.is_bad()
    }

    /// What the confirmed verdict alone amounts to.
    pub fn confirmed(&self) -> Trouble {
        let unchecked = self.basis == Basis::Skipping;
        Trouble { verdict: self.verdict, parts: self.parts.clone(), unchecked }
    }

    pub fn is_restless(&self) -> bool {
        self.transitions.len() >= RESTLESS_TRANSITIONS
    }

    /// The present trouble, or else the last. All of a flapping counts as one outage.
    pub fn whole_outage(&self) -> Option<Outage> {
        let (Some(flapping), Some(spell)) = (&self.flapping, &self.spell) else {
            return self.outage.clone();
        };
        let (worst, cause) = (spell.worst, spell.cause.clone());
        Some(Outage { start: flapping.since, end: None, worst, cause })
    }

    /// What was last said while bad.
    pub fn cause(&self) -> Reasons {
        match self.whole_outage() {
            Some(outage) if !self.verdict.is_bad() => outage.cause,
            _ => self.reasons.clone(),
        }
    }

    pub fn skipped_too_long(&self, now: Moment) -> bool {
        self.skipped.as_ref().is_some_and(|skipped| now.apart(skipped.since) >= DAY)
    }

    /// Whether it waits for another check, and that is still no trouble in itself.
    pub fn is_excused(&self, now: Moment) -> bool {
        self.skipped.is_some() && !self.skipped_too_long(now)
    }

    /// Whether the last run left it unread, by its gates or its `pause`.
    pub fn is_unobserved(&self) -> bool {
        self.skipped.is_some() || self.paused_since.is_some()
    }

    /// The last reading, confirmed or not.
    pub fn latest(&self) -> Verdict {
        self.pending.as_ref().map_or(self.verdict, |pending| pending.verdict)
    }
}

impl Trouble {
    /// A higher rank, one more broken part, or a real cause where there was only a lack of runs.
    pub fn is_worse_than(&self, other: &Self) -> bool {
        self.is_graver_than(other) || !self.parts.is_subset(&other.parts)
    }

    /// The same, leaving the parts aside.
    pub fn is_graver_than(&self, other: &Self) -> bool {
        self.verdict.rank() > other.verdict.rank()
            || (other.unchecked && !self.unchecked && self.verdict.is_bad())
    }
}

impl Outage {
    /// One outage that covers this one and a later one, under the worse cause.
    pub fn joined_with(&self, later: &Self) -> Self {
        let worse = if later.worst > self.worst { later } else { self };
        Self { start: self.start.min(later.start), end: later.end, ..worse.clone() }
    }
}
