//! `last_verdict` and `streak`: the state in one word each, for people's scripts.

use super::folder::Folder;
use crate::alert::State;
use crate::sys::files::{self, Durability, PRIVATE};

pub const LAST_VERDICT: &str = "last_verdict";
pub const STREAK: &str = "streak";

/// Rewrites each file that differs from the state. That also mends one that a crash left stale.
pub fn refresh(folder: &Folder, state: &State) -> anyhow::Result<()> {
    let streak = state.alerting().map(|(_, record)| record.streak()).max().unwrap_or(0);
    let verdict = state.worst().word_unless_stale(state.never_checked().next().is_some());
    for (name, line) in [(LAST_VERDICT, format!("{verdict}\n")), (STREAK, format!("{streak}\n"))] {
        if !folder.holds(name, line.as_bytes()) {
            folder.retrying(|| {
                Ok(files::replace(
                    &folder.file(name),
                    line.as_bytes(),
                    PRIVATE,
                    Durability::Cached,
                )?)
            })?;
        }
    }
    Ok(())
}
