//! `history.jsonl`: one line for each change. A run that changes nothing adds none.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::{Folder, HISTORY};
use super::versioned::{Document, Stored, Version};
use crate::alert::state::{LogFile, State};
use crate::base::moment::Moment;
use crate::base::verdict::Verdict;
use crate::sys::files::{self, MIB};

/// A log past this size is rotated before its next line.
pub const ROTATE_AT: u64 = MIB;
pub const GENERATIONS: u32 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub version: Version<1>,
    pub at: Moment,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Change {
    /// A check is new, is no longer skipped, or has a new verdict. `from` is what it was, if it
    /// was being observed.
    Verdict {
        check: String,
        from: Option<Verdict>,
        to: Verdict,
        cause: String,
    },
    /// Behind a gate, or paused.
    Skipped {
        check: String,
        from: Verdict,
    },
    Removed {
        check: String,
        from: Verdict,
    },
    /// There were no runs from `since` until now. If `since` is later, the clock was set back.
    Gap {
        since: Moment,
    },
}

impl Document for Entry {}

impl Change {
    pub fn check_and_earlier_verdict(&self) -> Option<(&str, Option<Verdict>)> {
        match self {
            Self::Verdict { check, from, .. } => Some((check, *from)),
            Self::Skipped { check, from } | Self::Removed { check, from } => {
                Some((check, Some(*from)))
            }
            Self::Gap { .. } => None,
        }
    }
}

/// `alerts.log.2` for generation 2, and the file itself for 0.
pub fn generation(file: &Path, number: u32) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    if number > 0 {
        name.push(format!(".{number}"));
    }
    name.into()
}

/// Every entry, oldest first, including those not yet written out.
pub fn read(folder: &Folder, state: &State) -> anyhow::Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    for number in (0..=GENERATIONS).rev() {
        let mut bytes =
            files::read(&generation(&folder.file(HISTORY), number), 64 * MIB)?.unwrap_or_default();
        if let Some(backlog) = state.backlogs.get(&LogFile::History).filter(|_| number == 0) {
            bytes.truncate(backlog.offset as usize);
            bytes.extend(format!("\n{}", backlog.entries.concat()).bytes());
        }
        // A line that a power cut left incomplete is skipped.
        entries.extend(
            bytes
                .split(|&byte| byte == b'\n')
                .filter_map(|line| Stored::<Entry>::from_bytes(Some(line.to_vec())).good()),
        );
    }
    Ok(entries)
}
