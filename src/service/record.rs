//! Small files that note a path. They sit outside `state.json` because they say which one is meant.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::os::files::{self, Durability, MIB, PRIVATE};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    version: u64,
    #[serde(flatten)]
    content: T,
}

/// `None` if it is missing, damaged or of another version. An error says nothing of what it holds.
pub(super) fn read<T: DeserializeOwned>(file: &Path) -> std::io::Result<Option<T>> {
    let bytes = files::read(file, MIB)?.unwrap_or_default();
    let record = serde_json::from_slice::<Record<T>>(&bytes).ok();
    Ok(record.filter(|record| record.version == VERSION).map(|record| record.content))
}

/// Writes only a change.
pub(super) fn write(file: &Path, content: &impl Serialize) -> anyhow::Result<()> {
    let json = serde_json::to_string(&Record { version: VERSION, content })? + "\n";
    if files::read(file, MIB)?.as_deref() == Some(json.as_bytes()) {
        return Ok(());
    }
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(files::folder_of(file))?;
    Ok(files::replace(file, json.as_bytes(), PRIVATE, Durability::Synced)?)
}
