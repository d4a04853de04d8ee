//! A record of the paths that the timer uses, so that a quick command need not ask the manager.
//! Its place depends on the home folder alone, since that is all that a shell and a unit share.

use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::environment::{Environment, Paths};
use crate::os::files::{self, Durability, MIB, PRIVATE};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    #[serde(flatten)]
    paths: Paths,
}

pub fn read(env: &Environment) -> Option<Paths> {
    let record: Record = serde_json::from_slice(&files::read(&file(env), MIB).ok()??).ok()?;
    (record.version == VERSION).then_some(record.paths)
}

/// Writes only a change.
pub fn write(env: &Environment, paths: &Paths) -> anyhow::Result<()> {
    if read(env).as_ref() == Some(paths) {
        return Ok(());
    }
    let file = file(env);
    let json = serde_json::to_string(&Record { version: VERSION, paths: paths.clone() })? + "\n";
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(files::folder_of(&file))?;
    Ok(files::replace(&file, json.as_bytes(), PRIVATE, Durability::Synced)?)
}

pub(super) fn remove(env: &Environment) -> std::io::Result<()> {
    files::if_present(fs_err::remove_file(file(env))).map(drop)
}

fn file(env: &Environment) -> PathBuf {
    env.home.join(".local/state/trackt-health/timer_paths.json")
}
