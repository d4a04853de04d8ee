//! What to watch and whom to notify: which files apply, what they say, and edits of them.

mod assemble;
mod checks;
mod definition;
pub mod edit;
pub mod jobs;
mod last_good;
mod load;
mod parse;
mod setup;
pub mod starter;
mod texts;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

#[cfg(test)]
pub use self::assemble::parse;
pub use self::checks::common_keys;
pub use self::definition::Definition;
pub use self::load::{Loaded, is_yet_to_be_written, load_for_job, validate, without_spare_jobs};
pub use self::parse::keys_by_table;
pub use self::setup::{Caller, Setup, TimerSettings, record_as_timers};
pub use self::texts::Texts;
use crate::alert::rules::{CONFIG_CHECK, OWN_FILES_CHECK, is_own_check};
use crate::alert::{ChannelId, Policy};
use crate::base::time_window::Windows;
use crate::base::verdict::Verdict;
use crate::notify::{Channel, attention};
use crate::probe::Source;
use crate::store::folder::Folder;

#[derive(Clone, Debug)]
pub struct Config {
    pub checks: Vec<Check>,
    /// The checks with `enabled = false`. A run ignores them.
    pub switched_off: Vec<Check>,
    /// The toast, and then each `[notify.NAME]`.
    pub channels: Vec<Channel>,
    /// The default policy, from the top level of the config.
    pub policy: Policy,
    pub stale_after: Duration,
    pub attention: attention::Settings,
    pub metrics_file: Option<PathBuf>,
    /// Commands start here, so that the timer and a shell agree.
    pub home: PathBuf,
    /// Where the jobs have their records.
    pub state_folder: Arc<Folder>,
}

impl Config {
    pub fn check(&self, name: &str) -> Option<&Check> {
        self.checks.iter().find(|check| check.name == name)
    }

    pub fn switched_off(&self, name: &str) -> Option<&Check> {
        self.switched_off.iter().find(|check| check.name == name)
    }

    pub fn check_on_or_off(&self, name: &str) -> Option<&Check> {
        self.check(name).or(self.switched_off(name))
    }

    /// A check that the config lacks, such as `own-files`, has the default policy.
    pub fn policy_of(&self, name: &str) -> Policy {
        self.check(name).map_or(self.policy, |check| check.policy)
    }

    /// The name of our own check of the timer. `timer` is not reserved, so a user's check may have it.
    pub fn timer_fault(&self) -> &'static str {
        if self.check_on_or_off("timer").is_some() { "own-timer" } else { "timer" }
    }

    pub fn is_own_check(&self, name: &str) -> bool {
        is_own_check(name) || name == self.timer_fault()
    }

    /// The names of all checks, including those that report our own faults.
    pub fn all_names(&self) -> Vec<String> {
        let configured =
            self.checks.iter().chain(&self.switched_off).map(|check| check.name.clone());
        let of_hooks = self.hooks().map(|hook| hook.id.to_string());
        configured
            .chain(of_hooks)
            .chain([CONFIG_CHECK, OWN_FILES_CHECK, self.timer_fault()].map(str::to_owned))
            .collect()
    }

    /// The `[notify.NAME]` tables.
    pub fn hooks(&self) -> impl Iterator<Item = &Channel> {
        self.channels.iter().filter(|channel| channel.id != ChannelId::Toast)
    }

    pub fn toasts_are_on(&self) -> bool {
        self.channels.iter().any(|channel| channel.id == ChannelId::Toast && channel.enabled)
    }
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub source: Source,
    pub timeout: Duration,
    pub after: Vec<String>,
    pub every: Option<Duration>,
    /// Its own windows, and those of its gates.
    pub pause: Windows,
    pub enabled: bool,
    pub policy: Policy,
    /// What a DOWN reading counts as.
    pub at_most: Verdict,
    /// One printable line.
    pub note: Option<String>,
}

impl Check {
    /// A check that no file declares, with the default keys.
    fn built_in(name: &str, source: Source, policy: Policy) -> Self {
        Self {
            name: name.to_owned(),
            source,
            timeout: checks::DEFAULT_TIMEOUT,
            after: Vec::new(),
            every: None,
            pause: Windows::default(),
            enabled: true,
            policy,
            at_most: Verdict::Down,
            note: None,
        }
    }
}
