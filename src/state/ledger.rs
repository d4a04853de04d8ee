//! What one channel knows. It holds no messages: each is composed from the present when it is sent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Outage, Record, Trouble};
use crate::moment::Moment;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Ledger {
    /// Switched off by `toast = false` or `TRACKT_NOTIFY`.
    pub off: bool,
    /// The trouble that it has accepted news of. Any other check is OK, as far as it knows.
    pub heard: BTreeMap<String, Heard>,
    /// The checks that it has news waiting of.
    pub unsent: BTreeMap<String, Unsent>,
    /// Present if its last attempt failed.
    pub retry: Option<Retry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Heard {
    pub trouble: Trouble,
    pub flapping: bool,
    /// When a message last listed the check.
    pub at: Moment,
    /// A snooze has ended since.
    pub remind: bool,
    /// Version 1 did not record whether a hook with `on = "escalation"` had heard this.
    pub presumed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Unsent {
    pub since: Moment,
    /// The worst of the bad news that it did not take, which the present may no longer show.
    pub missed: Option<Outage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Retry {
    /// A digest of the news that it refused.
    pub news: String,
    /// The first and the last attempt with that news.
    pub first: Moment,
    pub last: Moment,
    /// The end of a pause that the service asked for.
    pub not_before: Option<Moment>,
}

impl Ledger {
    /// For trouble that a person knows of in some other way.
    pub fn mark_heard(&mut self, name: &str, record: &Record, now: Moment) {
        let heard = Heard::new(record.trouble().clone(), record.is_flapping(), now);
        self.heard.insert(name.to_owned(), heard);
        self.unsent.remove(name);
    }

    pub fn forget(&mut self, name: &str) {
        self.heard.remove(name);
        self.unsent.remove(name);
    }
}

impl Heard {
    pub fn new(trouble: Trouble, flapping: bool, at: Moment) -> Self {
        Self { trouble, flapping, at, remind: false, presumed: false }
    }
}
