//! The names of our units, and where they are enabled.

use std::path::{Path, PathBuf};

use crate::sys::environment::Environment;

pub const SERVICE: &str = "trackt-health.service";
pub const TIMER: &str = "trackt-health.timer";
pub const CHECK_SERVICE: &str = "trackt-health-check@.service";
pub const SERVICE_TEXT: &str = include_str!("../../units/trackt-health.service");
pub const ENABLING_LINK: &str = "timers.target.wants/trackt-health.timer";

/// Where a manager looks that a login or lingering starts.
pub fn usual_folder(env: &Environment) -> PathBuf {
    env.home.join(".config/systemd/user")
}

pub fn are_enabled(folder: &Path) -> bool {
    folder.join(ENABLING_LINK).exists()
}
