//! Which checks a channel is notified of, and when. These keys are the same for every transport.

use std::time::Duration;

use glob::Pattern;
use serde::Serialize;

use super::state::HOOK_PREFIX;
use crate::base::time_window::Windows;
use crate::base::verdict::Verdict;

#[derive(Clone, Debug, Default)]
pub struct Routing {
    /// `None` is every check.
    pub checks: Option<Vec<Pattern>>,
    pub at_least: Verdict,
    pub quiet: Windows,
}

impl Routing {
    pub fn names(&self, check: &str) -> bool {
        self.checks.as_ref().is_none_or(|patterns| patterns.iter().any(|it| it.matches(check)))
    }

    pub fn is_grave_enough(&self, verdict: Verdict) -> bool {
        verdict.rank() >= self.at_least.rank()
    }
}

/// Checks that we make up to report our own faults.
pub const CONFIG_CHECK: &str = "config";
pub const OWN_FILES_CHECK: &str = "own-files";

pub fn is_own_check(name: &str) -> bool {
    name == CONFIG_CHECK || name == OWN_FILES_CHECK || name.starts_with(HOOK_PREFIX)
}

/// When a check's verdicts are notified and escalated.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Transition,
    Escalation,
    Run,
}
