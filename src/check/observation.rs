//! What a run saw of each check.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::state::Memo;
use crate::verdict::Reading;

/// What became of a check in this run.
#[derive(Clone, Debug)]
pub enum Observation {
    Read {
        reading: Reading,
        memo: Option<Memo>,
        took: Duration,
    },
    /// Its probe has nothing to judge yet.
    Awaited {
        why: String,
        memo: Option<Memo>,
    },
    /// Not due yet, by its `every`: the last verdict stands.
    NotDue,
    /// In a window of its `pause`.
    Paused,
    Skipped {
        behind: Vec<String>,
    },
}

impl Observation {
    pub fn is_bad(&self) -> bool {
        matches!(self, Self::Read { reading, .. } if reading.verdict.is_bad())
    }

    pub fn drop_memo(&mut self) {
        if let Self::Read { memo, .. } | Self::Awaited { memo, .. } = self {
            *memo = None;
        }
    }

    pub fn into_reading(self) -> Option<Reading> {
        match self {
            Self::Read { reading, .. } => Some(reading),
            Self::Awaited { .. } | Self::NotDue | Self::Paused | Self::Skipped { .. } => None,
        }
    }
}

impl From<Reading> for Observation {
    fn from(reading: Reading) -> Self {
        Self::Read { reading, memo: None, took: Duration::ZERO }
    }
}

pub type Observations = BTreeMap<String, Observation>;
