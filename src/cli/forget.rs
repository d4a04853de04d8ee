//! `forget`.

use std::process::ExitCode;

use anyhow::Context;

use super::terminal::say;
use super::{Exit, config_in_effect};
use crate::config::Setup;
use crate::{names, tick};

pub fn forget(setup: &Setup, name: &str) -> Exit {
    let config = config_in_effect(setup);
    names::select(&[name], config.checks.iter().map(|check| &check.name))?;
    let drop_memo = || {
        tick::edit_state(setup, |journal| {
            Ok(journal.state().checks.get_mut(name).and_then(|record| record.take_memo()))
        })
    };
    // A run in progress has read the memo already, and would store it again.
    let dropped = setup.folder.locks.as_only_run(drop_memo);
    say(match dropped.context("a run is in progress: try again when it is over")?? {
        Some(_) => format!("Forgot what {name} saw earlier. Its next reading starts afresh."),
        None => format!("{name} remembers nothing."),
    });
    Ok(ExitCode::SUCCESS)
}
