//! `forget`.

use std::process::ExitCode;

use super::exit::Exit;
use super::terminal::say;
use super::which_files::warn_of_config_fault;
use crate::config::Setup;
use crate::tick::edits;

pub fn forget(setup: &Setup, name: &str) -> Exit {
    warn_of_config_fault(setup);
    let Some(failed) = edits::forget(setup, name)? else {
        say(format!("{name} has nothing to forget."));
        return Ok(ExitCode::SUCCESS);
    };
    say(format!("Forgot what {name} saw earlier. Its next reading starts afresh."));
    if !failed.is_empty() {
        say("These parts had failed. Each now counts as OK, unless the next reading finds it \
             failing:");
        failed.iter().for_each(|part| say(format!("  {part}")));
    }
    Ok(ExitCode::SUCCESS)
}
