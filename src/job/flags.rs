//! What the flags of one call say, and how they change the job's record.

use std::time::Duration;

use super::record::JobRecord;

#[derive(Clone, Default)]
pub struct Flags {
    pub ok_exit: Option<Vec<u8>>,
    pub max_age: Setting<Duration>,
    pub max_runtime: Setting<Duration>,
    /// What is wrong with each flag that could not be used.
    pub mistakes: Vec<String>,
}

/// A flag whose value is remembered, so that a call by hand keeps the limit of cron's line.
#[derive(Clone, Copy, Default)]
pub enum Setting<T> {
    #[default]
    NotGiven,
    Never,
    Is(T),
}

impl Flags {
    pub fn apply(&self, record: &mut JobRecord) {
        let stored = &mut record.flags;
        // Not remembered: a later call without it must not take these codes for a success.
        stored.ok_exit = self.ok_exit.clone();
        stored.max_age = self.max_age.over(stored.max_age);
        stored.max_runtime = self.max_runtime.over(stored.max_runtime);
        record.flags_were_refused = !self.mistakes.is_empty();
    }
}

impl<T> Setting<T> {
    fn over(self, stored: Option<T>) -> Option<T> {
        match self {
            Self::NotGiven => stored,
            Self::Never => None,
            Self::Is(value) => Some(value),
        }
    }
}
