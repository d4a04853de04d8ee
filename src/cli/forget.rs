//! `forget`.

use std::process::ExitCode;

use super::terminal::say;
use super::{Exit, config_in_effect};
use crate::config::Setup;
use crate::tick::edits;

pub fn forget(setup: &Setup, name: &str) -> Exit {
    config_in_effect(setup);
    say(if edits::forget(setup, name)? {
        format!("Forgot what {name} saw earlier. Its next reading starts afresh.")
    } else {
        format!("{name} remembers nothing.")
    });
    Ok(ExitCode::SUCCESS)
}
