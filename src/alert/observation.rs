//! What a run finds for each check, and what it leaves of that for the next run.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::state::State;
use super::state::memo::Memo;
use crate::base::Version;
use crate::base::moment::{Moment, RunStamp};
use crate::base::verdict::{Reading, Reasons, Verdict};

/// What became of one selected check.
#[derive(Clone, Debug)]
pub enum Observation {
    Read {
        reading: Reading,
        /// With `None` the stored memo holds, and with an empty one it is dropped.
        memo: Option<Memo>,
        /// `None` if the run had no time or no thread left to start the check.
        took: Option<Duration>,
    },
    /// Its probe has nothing to judge yet.
    Awaited { why: String, memo: Option<Memo> },
    /// It did not need to run, so its stored verdict stands.
    NotDue,
    /// In a window of its `pause`.
    Paused,
    /// These gates did not pass.
    Skipped { behind: Vec<String> },
}

impl Observation {
    pub fn never_started(reading: Reading) -> Self {
        Self::Read { reading, memo: None, took: None }
    }

    pub fn is_bad(&self) -> bool {
        matches!(self, Self::Read { reading, .. } if reading.verdict.is_bad())
    }

    pub fn is_down(&self) -> bool {
        matches!(self, Self::Read { reading, .. } if reading.verdict == Verdict::Down)
    }

    /// Applies a check's `at_most`. A part that gave no verdict still makes the whole UNPARSEABLE.
    pub fn count_down_as(&mut self, at_most: Verdict) {
        if let Self::Read { reading, .. } = self
            && reading.verdict == Verdict::Down
        {
            reading.parts.count_down_as(at_most);
            reading.verdict = at_most.max(reading.parts.worst());
        }
    }

    pub fn drop_memo(&mut self) {
        if let Self::Read { memo, .. } | Self::Awaited { memo, .. } = self {
            *memo = None;
        }
    }

    #[cfg(test)]
    pub fn into_reading(self) -> Option<Reading> {
        match self {
            Self::Read { reading, .. } => Some(reading),
            Self::Awaited { .. } | Self::NotDue | Self::Paused | Self::Skipped { .. } => None,
        }
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read { reading, took: None, .. } => write!(f, "not started: {}", reading.reasons),
            Self::Read { reading, took: Some(took), .. } => {
                write!(f, "{} in {} ms: {}", reading.verdict, took.as_millis(), reading.reasons)
            }
            Self::Awaited { why, .. } => write!(f, "has no verdict yet: {why}"),
            Self::NotDue => write!(f, "not run: it is not due, so its stored verdict stands"),
            Self::Paused => write!(f, "not run: it is in a window of its `pause`"),
            Self::Skipped { behind } => {
                write!(f, "not run: it is `after` {}, which did not pass", behind.join(" and "))
            }
        }
    }
}

impl From<Reading> for Observation {
    fn from(reading: Reading) -> Self {
        Self::Read { reading, memo: None, took: Some(Duration::ZERO) }
    }
}

pub type Observations = BTreeMap<String, Observation>;

/// The file `last_run`: what changes at every run. It is never synced, so no alert may depend on
/// it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LastRun {
    pub version: Version<2>,
    pub run: Option<RunStamp>,
    /// The last run before a gap. If the gap was the clock leaping ahead, it will come back to
    /// here.
    pub before_gap: Option<Moment>,
    /// The monotonic clock, to tell a step of the wall clock from time that passed.
    pub awake_seconds: u64,
    pub checks: BTreeMap<String, Sample>,
    /// If so, there may have been later runs than any file shows.
    #[serde(skip)]
    pub was_unreadable: bool,
}

/// The last time that a check really ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub at: Moment,
    pub took_ms: u64,
    /// A digest of the check's definition: after an edit it is due at once.
    pub definition: String,
    /// A digest of its verdict and its broken parts, to compare with what the state holds.
    #[serde(default)]
    pub finding: String,
    /// What it said if it was OK. Bad reasons are in the state.
    pub reasons: Reasons,
    /// The number that it read, if that is its format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// How far it has read, if it watches a log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bookmark: Option<serde_json::Value>,
}

impl LastRun {
    pub fn bookmark(&self, check: &str) -> Option<serde_json::Value> {
        self.checks.get(check)?.bookmark.clone()
    }

    /// The latest run that either file knows of.
    pub fn latest(&self, state: &State) -> Option<RunStamp> {
        self.run.max(state.run)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::verdict::Part;
    use crate::base::verdict::Verdict::{Degraded, Down, Ok, Unparseable};

    #[test]
    fn at_most_lowers_only_what_is_down() {
        let cases: [(Verdict, &[Verdict], Verdict); 5] = [
            (Ok, &[], Ok),
            (Down, &[], Degraded),
            (Unparseable, &[], Unparseable),
            (Down, &[Down, Degraded], Degraded),
            (Down, &[Down, Unparseable], Unparseable),
        ];
        for (verdict, parts, expected) in cases {
            let parts = parts.iter().map(|&it| (it.to_string(), Part::new(it, "why"))).collect();
            let mut seen = Observation::from(Reading { parts, ..Reading::new(verdict, "why") });
            seen.count_down_as(Degraded);
            let reading = seen.into_reading().unwrap();
            assert_eq!(reading.verdict, expected);
            assert!(reading.parts.worst() <= expected);
        }
    }
}
