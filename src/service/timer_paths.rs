//! A record of the paths that the timer uses, so that a quick command need not ask the manager.
//! Its place depends on the home folder alone, since that is all that a shell and a unit share.

use std::path::PathBuf;

use super::record;
use crate::environment::{Environment, Paths};
use crate::os::files;

pub fn read(env: &Environment) -> Option<Paths> {
    record::read(&file(env)).ok()?
}

pub fn write(env: &Environment, paths: &Paths) -> anyhow::Result<()> {
    record::write(&file(env), paths)
}

pub fn remove(env: &Environment) -> std::io::Result<()> {
    files::if_present(fs_err::remove_file(file(env))).map(drop)
}

fn file(env: &Environment) -> PathBuf {
    env.home.join(".local/state/trackt-health/timer_paths.json")
}
