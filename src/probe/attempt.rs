//! What a probe gets for one observation, and what it gives back.

use std::sync::Arc;
use std::time::Instant;

use super::context::Context;
use super::deadline::Deadline;
use crate::alert::memo::{Memo, Remembered};
use crate::alert::record::Record;
use crate::base::time_window::Windows;
use crate::base::verdict::Reading;

pub struct Attempt {
    /// The check's name.
    pub name: String,
    pub context: Arc<Context>,
    /// The check's past, if it has one.
    pub record: Option<Record>,
    /// The windows of its `pause`.
    pub pause: Windows,
    /// That of its last reading. It is never synced, so it may be missing or older.
    pub bookmark: Option<serde_json::Value>,
    /// When its gates had passed. What was seen earlier is too old for it.
    pub ready: Instant,
    pub deadline: Deadline,
}

impl Attempt {
    pub fn memo<T: Remembered>(&self) -> Option<T> {
        self.record.as_ref()?.memo()?.read()
    }

    /// For a reason that rests on the memo: the command that drops it.
    pub fn forget_command(&self) -> String {
        format!("`trackt-health forget {}`", self.name)
    }
}

/// With no memo, the last one still holds.
pub enum Finding {
    Read {
        reading: Reading,
        memo: Option<Memo>,
    },
    /// There is nothing to judge yet, as before a job's first run has ended.
    Awaited {
        why: String,
        memo: Option<Memo>,
    },
}

impl Finding {
    pub fn remembering(reading: Reading, memo: &impl Remembered) -> anyhow::Result<Self> {
        Ok(Self::Read { reading, memo: Some(Memo::of(memo)?) })
    }
}

impl From<Reading> for Finding {
    fn from(reading: Reading) -> Self {
        Self::Read { reading, memo: None }
    }
}
