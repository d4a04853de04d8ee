//! How bad a check is, in a form that can be compared.

use serde::{Deserialize, Serialize};

use crate::base::verdict::{Parts, Verdict};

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
