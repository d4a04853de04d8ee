//! `remove`.

use std::process::ExitCode;

use super::terminal::{Exit, say, warn};
use super::which_files::warn_of_config_fault;
use crate::config::Setup;
use crate::config::edit::{self, Removed};
use crate::run::job;

pub fn remove(setup: &Setup, name: &str) -> Exit {
    let removed = edit::remove_check(setup, name, &warn)?;
    if removed.was_job {
        job::names::forget(setup, name)?;
    }
    if removed.files.is_empty() {
        say(format!(
            "Forgot the job {name}. The next run drops its alerts, and calling the job again adds \
             it back."
        ));
        warn_of_config_fault(setup);
    } else {
        say(format!("Removed {name} from {}. The next run drops its alerts.\n", files(&removed)));
        say(removed.lines.trim_end());
    }
    Ok(ExitCode::SUCCESS)
}

pub fn files(removed: &Removed) -> String {
    let files: Vec<_> = removed.files.iter().map(|file| file.display().to_string()).collect();
    files.join(" and ")
}
