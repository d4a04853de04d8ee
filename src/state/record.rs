//! What is known of one check.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Memo;
use crate::moment::{DAY, Moment};
use crate::verdict::{Reasons, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub verdict: Verdict,
    pub since: Moment,
    pub streak: u32,
    /// Empty while OK: those reasons change on quiet ticks, so they live in `last_run`.
    pub reasons: Reasons,
    pub parts: BTreeSet<String>,
    pub alert: bool,
    pub pending: Option<Pending>,
    pub skipped: Option<Skipped>,
    /// The present outage, or else the last one.
    pub outage: Option<Outage>,
    /// Run numbers of the latest transitions.
    pub transitions: Vec<u64>,
    pub flapping: Option<Flapping>,
    pub escalated: bool,
    /// The verdict that someone acknowledged.
    pub acked: Option<Verdict>,
    /// When the channels were last given news of this check.
    pub announced: Option<Moment>,
    pub memo: Option<Memo>,
}

impl Record {
    /// The verdict that people should act on: a flapping check is as bad as its worst.
    pub fn severity(&self) -> Verdict {
        self.flapping.as_ref().map_or(self.verdict, |flapping| flapping.worst)
    }

    pub fn in_trouble(&self) -> bool {
        self.severity().is_bad()
    }

    /// When the present trouble began.
    pub fn trouble_since(&self) -> Moment {
        let outage = self.outage.as_ref().map_or(self.since, |outage| outage.start);
        self.flapping.as_ref().map_or(outage, |flapping| flapping.since)
    }

    /// What was last said while bad.
    pub fn cause(&self) -> Reasons {
        match &self.outage {
            Some(outage) if !self.verdict.is_bad() => outage.cause.clone(),
            _ => self.reasons.clone(),
        }
    }

    pub fn skipped_too_long(&self, now: Moment) -> bool {
        self.skipped.as_ref().is_some_and(|skipped| now.apart(skipped.since) >= DAY)
    }

    /// The last reading, confirmed or not.
    pub fn latest(&self) -> Verdict {
        self.pending.as_ref().map_or(self.verdict, |pending| pending.verdict)
    }
}

/// Readings that wait for `confirm_after` or `recover_after`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub verdict: Verdict,
    pub runs: u32,
    pub reasons: Reasons,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub since: Moment,
    pub behind: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub start: Moment,
    pub end: Option<Moment>,
    pub worst: Verdict,
    pub cause: Reasons,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flapping {
    pub since: Moment,
    pub run: u64,
    pub worst: Verdict,
}
