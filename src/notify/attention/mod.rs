//! The attention file, a slot for one item that other writers share. `plan` chooses each step from
//! what is on disk, and `file` carries it out.

mod clear;
mod contents;
mod file;
pub mod item;
mod kept;
mod orphan;
mod plan;
mod status;
mod swap;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use self::clear::{Cleared, can_clear, clear};
pub use self::contents::{Holder, has_leftover, holder};
pub use self::file::AttentionFile;
pub use self::plan::{Step, returns_at};
use crate::sys::files::MIB;

pub const CLEAR_COMMAND: &str = "trackt-health attention clear";
const SLOT_LIMIT: u64 = MIB;

/// The `[attention]` table.
#[derive(Clone, Debug)]
pub struct Settings {
    pub enabled: bool,
    pub file: PathBuf,
    pub log: PathBuf,
    pub template: Option<String>,
    /// The `note` of each check that has one.
    pub notes: BTreeMap<String, String>,
}
