//! The states of secondary configs. Each is deleted a month after its config has gone.

use std::path::Path;
use std::time::Duration;

use log::debug;

use super::records;
use crate::alert::LastRun;
use crate::base::debug::OrLog;
use crate::base::moment::{DAY, Moment};
use crate::store::folder::Folder;
use crate::sys::environment::{Environment, Settings};
use crate::sys::files::{self, Durability, MIB, PRIVATE};
use crate::sys::timed_files;

pub(super) const FOLDER: &str = "other-configs";
/// Holds the time at which a run first missed the config.
const MISSED: &str = "config_missed";
const MONTH: Duration = DAY.saturating_mul(30);

/// A secondary state records which config it is for, and the main one deletes those that are
/// left over.
pub(super) fn tend(env: &Environment, settings: &Settings, now: Moment) {
    if settings.is_secondary {
        records::write_owner(&env.home, settings)
            .or_log("record which config the state belongs to");
        return;
    }
    for folder in folders(env, settings).or_log("list the other states").unwrap_or_default() {
        delete_if_left_over(&folder, &env.home, now).or_log("tidy another state");
    }
}

pub(super) fn folders(env: &Environment, main: &Settings) -> std::io::Result<Vec<Folder>> {
    let states = files::list_own(&main.state_folder.join(FOLDER))?.unwrap_or_default();
    Ok(states.into_iter().map(|state| Folder::new(env, state)).collect())
}

fn delete_if_left_over(folder: &Folder, home: &Path, now: Moment) -> anyhow::Result<()> {
    let Some(config) = records::read_owner(home, folder.path())? else { return Ok(()) };
    let mark = folder.file(MISSED);
    if timed_files::with_file(&config, Path::try_exists)? {
        files::if_present(fs_err::remove_file(mark))?;
        return Ok(());
    }
    let missed = files::read(&mark, MIB)?.and_then(|json| serde_json::from_slice(&json).ok());
    let Some(missed) = missed.filter(|missed: &Moment| *missed <= now) else {
        return Ok(files::replace(&mark, &serde_json::to_vec(&now)?, PRIVATE, Durability::Synced)?);
    };
    // With its file gone, a config that cron still names goes on from its last good copy.
    let last_run = LastRun::read(folder);
    let last_use = last_run.checks.values().map(|sample| sample.at).fold(missed, Moment::max);
    if now.since(last_use) >= MONTH {
        debug!("deleting the state of {}, which has been gone for a month", config.display());
        fs_err::remove_dir_all(folder.path())?;
    }
    Ok(())
}
