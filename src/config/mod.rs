//! What to watch and whom to tell, from the config file and the environment.

mod checks;
pub mod edit;
mod file;
mod load;
pub mod starter;

use std::path::PathBuf;
use std::time::Duration;

use crate::os::CommandLine;
use crate::probe::Source;

pub use checks::common_keys;
pub use file::{keys_by_table, parse};
pub use load::{Loaded, load};

/// Checks that we make up to report our own faults.
pub const CONFIG_CHECK: &str = "config";
pub const OWN_FILES_CHECK: &str = "own-files";
pub const HOOK_PREFIX: &str = "notify.";

pub fn is_own_check(name: &str) -> bool {
    name == CONFIG_CHECK || name == OWN_FILES_CHECK || name.starts_with(HOOK_PREFIX)
}

#[derive(Clone, Debug)]
pub struct Config {
    pub checks: Vec<Check>,
    pub hooks: Vec<Hook>,
    /// What a check gets unless it says otherwise.
    pub policy: Policy,
    pub stale_after: Duration,
    pub toast: bool,
    pub attention: Attention,
    pub metrics_file: Option<PathBuf>,
    /// Commands start here, so that the timer and a shell agree.
    pub home: PathBuf,
}

impl Config {
    pub fn check(&self, name: &str) -> Option<&Check> {
        self.checks.iter().find(|check| check.name == name)
    }
}

#[derive(Clone, Debug)]
pub struct Attention {
    pub enabled: bool,
    pub file: PathBuf,
    pub log: PathBuf,
    pub template: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub source: Source,
    pub timeout: Duration,
    pub after: Vec<String>,
    pub every: Option<Duration>,
    pub policy: Policy,
}

/// How a check's verdicts turn into interruptions.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub alert: bool,
    pub escalate_after: Option<u32>,
    pub confirm_after: u32,
    pub recover_after: u32,
    pub remind_every: Option<Duration>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            alert: true,
            escalate_after: Some(3),
            confirm_after: 1,
            recover_after: 1,
            remind_every: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Hook {
    /// `notify.NAME`: the name of its outbox, and of the check that reports its failure.
    pub channel: String,
    pub command: CommandLine,
    pub on: Trigger,
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Transition,
    Escalation,
    Run,
}
