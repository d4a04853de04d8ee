//! `forget`.

use std::process::ExitCode;

use super::exit::Exit;
use super::terminal::say;
use super::which_files::warn_of_config_fault;
use crate::config::Setup;
use crate::tick::edits;

pub fn forget(setup: &Setup, name: &str) -> Exit {
    warn_of_config_fault(setup);
    say(if edits::forget(setup, name)? {
        format!("Forgot what {name} saw earlier. Its next reading starts afresh.")
    } else {
        format!("{name} remembers nothing.")
    });
    Ok(ExitCode::SUCCESS)
}
