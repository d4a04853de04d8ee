//! The word that is shown where a verdict belongs.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::verdict::{STALE, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Label {
    /// No fresh reading backs a verdict.
    #[default]
    Stale,
    /// The check waits for a gate.
    Skipped,
    Paused,
    Off,
    #[serde(untagged)]
    Verdict(Verdict),
}

impl Label {
    pub fn verdict(self) -> Option<Verdict> {
        match self {
            Self::Verdict(verdict) => Some(verdict),
            Self::Stale | Self::Skipped | Self::Paused | Self::Off => None,
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Stale => STALE,
            Self::Skipped => "SKIPPED",
            Self::Paused => "PAUSED",
            Self::Off => "OFF",
            Self::Verdict(verdict) => verdict.word(),
        })
    }
}
