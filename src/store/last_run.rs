//! `last_run`: what changes on every run. It is never synced, so no alert may depend on it.

use super::folder::{Folder, LAST_RUN, Saved};
use super::migration;
use super::versioned::{Document, Migration, Stored};
use crate::alert::LastRun;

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
}
