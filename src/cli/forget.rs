//! `forget`.

use std::process::ExitCode;

use super::check;
use super::terminal::{Exit, say};
use super::which_files::warn_of_config_fault;
use crate::config::Setup;
use crate::run::edits;
use crate::timer::Timer;

pub fn forget(setup: &Setup, timer: Option<&Timer>, name: &str) -> Exit {
    warn_of_config_fault(setup);
    let Some(failed) = edits::forget(setup, name)? else {
        say(format!("{name} has nothing to forget."));
        return Ok(ExitCode::SUCCESS);
    };
    say(format!("Forgot what {name} saw earlier."));
    if !failed.is_empty() {
        say("These parts had failed. Each now counts as OK, unless it is still failing below:");
        failed.iter().for_each(|part| say(format!("  {part}")));
    }
    say("");
    // Left to the next run, the check would take whatever goes wrong until then for normal.
    check::check(setup, timer, &[name.to_owned()])?;
    Ok(ExitCode::SUCCESS)
}
