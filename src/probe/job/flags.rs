//! The limits of a job, as its keys or the flags of one call give them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::schedule::Schedule;
use crate::base::moment::MINUTE;

const DEFAULT_GRACE: Duration = MINUTE.saturating_mul(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub ok_exit: Option<Vec<u8>>,
    pub max_age: Setting<Duration>,
    pub max_runtime: Setting<Duration>,
    pub schedule: Setting<Schedule>,
    pub grace: Setting<Duration>,
    pub allow_failures: Setting<u32>,
}

/// `Never` also switches off what applies by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting<T> {
    #[default]
    NotGiven,
    Never,
    Is(T),
}

/// What the flags of one call say.
#[derive(Clone, Default)]
pub struct Flags {
    pub limits: Limits,
    /// What is wrong with each flag that could not be used.
    pub mistakes: Vec<String>,
}

impl Limits {
    /// `other` fills in what this does not give.
    pub fn or(&self, other: &Self) -> Self {
        Self {
            ok_exit: self.ok_exit.clone().or(other.ok_exit.clone()),
            max_age: self.max_age.or(&other.max_age),
            max_runtime: self.max_runtime.or(&other.max_runtime),
            schedule: self.schedule.or(&other.schedule),
            grace: self.grace.or(&other.grace),
            allow_failures: self.allow_failures.or(&other.allow_failures),
        }
    }

    pub fn grace(&self) -> Duration {
        self.grace.value().copied().unwrap_or(DEFAULT_GRACE)
    }

    pub fn is_at_boot(&self) -> bool {
        self.schedule.value().is_some_and(Schedule::is_at_boot)
    }

    pub fn ok_exit(&self) -> &[u8] {
        self.ok_exit.as_deref().unwrap_or(&[0])
    }
}

impl<T: Clone> Setting<T> {
    pub fn value(&self) -> Option<&T> {
        match self {
            Self::Is(value) => Some(value),
            Self::NotGiven | Self::Never => None,
        }
    }

    fn or(&self, other: &Self) -> Self {
        if matches!(self, Self::NotGiven) { other } else { self }.clone()
    }
}
