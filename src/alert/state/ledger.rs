//! What one channel was last sent. A ledger holds no messages: each is composed when it is sent,
//! from the difference between the ledger and the records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::record::{Outage, Record, Trouble};
use crate::base::moment::{Moment, WatchTime};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Ledger {
    /// Switched off by `toast = false` or `TRACKT_NOTIFY`.
    pub off: bool,
    /// The trouble that the channel has accepted a notification of. As far as it knows, any other
    /// check is OK.
    pub last_sent: BTreeMap<String, LastSent>,
    /// The checks that the channel has yet to be notified of.
    pub unsent: BTreeMap<String, Unsent>,
    /// Present if its last attempt failed.
    pub retry: Option<Retry>,
    /// When it accepted its last few messages, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recent: Vec<Moment>,
    /// Present if the channel has `checks`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patterns: Option<Patterns>,
}

/// A channel's `checks`, and whether any of them has ever matched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Patterns {
    pub texts: Vec<String>,
    /// When they were first seen, unless one has matched since.
    pub unmatched_since: Option<WatchTime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LastSent {
    pub trouble: Trouble,
    pub flapping: bool,
    /// As [`Record::edition`].
    #[serde(default, skip_serializing_if = "crate::alert::is_default")]
    pub edition: u32,
    /// When a message last listed the check.
    pub at: Moment,
    /// A reminder is due, as after a snooze.
    pub remind: bool,
    /// The check's ack has ended while it is in trouble. That is notified even if the verdict is
    /// the one that was sent, since the ack kept any improvement in between from the channel.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ack_ended: bool,
    /// Migrated from version 1, which did not record whether a hook with `on = "escalation"` had
    /// been sent this.
    pub presumed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Unsent {
    pub since: Moment,
    /// The worst outage that the channel was not notified of. The check may have improved since.
    pub missed: Option<Outage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Retry {
    /// A digest of the notification that the channel refused.
    pub digest: String,
    /// The first and the last attempt to send that notification. The first is put forward by any
    /// time between two attempts beyond `stale_after`, such as a night asleep, and by time in
    /// which the server could not be reached.
    pub first: Moment,
    pub last: Moment,
    /// The end of a pause that the service asked for.
    pub not_before: Option<Moment>,
}

impl Ledger {
    /// Present if none of the channel's `checks` has ever matched.
    pub fn unmatched_since(&self) -> Option<WatchTime> {
        self.patterns.as_ref()?.unmatched_since
    }

    /// Counts the trouble as sent, because a person knows of it in some other way.
    pub fn mark_sent(&mut self, name: &str, record: &Record, now: Moment) {
        let last_sent = LastSent::new(record.trouble().clone(), record, now);
        self.last_sent.insert(name.to_owned(), last_sent);
        self.unsent.remove(name);
    }

    pub fn forget(&mut self, name: &str) {
        self.last_sent.remove(name);
        self.unsent.remove(name);
    }
}

impl LastSent {
    pub fn new(trouble: Trouble, record: &Record, at: Moment) -> Self {
        let (flapping, edition) = (record.is_flapping(), record.edition());
        Self { trouble, flapping, edition, at, remind: false, ack_ended: false, presumed: false }
    }
}
