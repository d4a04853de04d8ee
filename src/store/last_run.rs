//! `last_run`: what changes on every run. It is never synced, so no alert may depend on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::folder::{Folder, LAST_RUN, Saved};
use super::migration;
use super::versioned::{Document, Migration, Stored, Version};
use crate::alert::clock::RunStamp;
use crate::alert::state::State;
use crate::base::moment::Moment;
use crate::base::verdict::Reasons;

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

impl Document for LastRun {
    const MIGRATIONS: &[Migration] = &[migration::to_v3::last_run];
}

impl LastRun {
    /// Empty if the file is missing or damaged, or cannot be read.
    pub fn read(folder: &Folder) -> Self {
        let copies = [folder.read_overwritten(LAST_RUN), folder.spilled(LAST_RUN)];
        let was_unreadable = copies.iter().any(Result::is_err);
        let good =
            copies.into_iter().flatten().filter_map(|bytes| Stored::from_bytes(bytes).good());
        Self { was_unreadable, ..good.max_by_key(|copy: &Self| copy.run).unwrap_or_default() }
    }

    pub fn save(&self, folder: &Folder) -> anyhow::Result<Saved> {
        folder.overwrite(LAST_RUN, &serde_json::to_vec(self)?)
    }

    pub fn bookmark(&self, check: &str) -> Option<serde_json::Value> {
        self.checks.get(check)?.bookmark.clone()
    }

    /// The latest run that either file knows of.
    pub fn latest(&self, state: &State) -> Option<RunStamp> {
        self.run.max(state.run)
    }
}
