//! What a message says, as data. It is also a hook's JSON, so a field is never renamed.

use serde::Serialize;

use super::record::Outage;
use crate::base::moment::Moment;
use crate::base::verdict::{Reasons, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Notification {
    /// What this channel has not been sent, worst first.
    pub changes: Vec<NotificationItem>,
    /// All else that is bad and not muted, because an earlier message may have gone unread.
    pub still: Vec<NotificationItem>,
    /// How many checks are in trouble and left out. While any is, a recovery is no all-clear.
    #[serde(skip)]
    pub muted: usize,
    /// Nor is it while any check has never had a reading.
    #[serde(skip)]
    pub never_checked: Vec<String>,
    /// Nor while this channel's routing leaves out a check that is not OK.
    #[serde(skip)]
    pub is_partial: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NotificationItem {
    pub check: String,
    pub kind: Kind,
    /// The worst of a flapping. For a check that was removed, what this channel was last sent.
    pub verdict: Verdict,
    /// What this channel was last sent.
    pub previous: Verdict,
    pub since: Moment,
    pub reasons: Reasons,
    /// The present outage, or the one that ended.
    pub outage: Option<Outage>,
    /// The check's `note`, while it is in trouble.
    pub note: Option<String>,
    /// The confirmed verdict, which is better than `verdict` while an improvement is held back.
    #[serde(skip)]
    pub latest: Verdict,
    /// Whether UNPARSEABLE, in any of these, stands for a timeout.
    #[serde(skip)]
    pub timed_out: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Bad,
    StillBad,
    Flapping,
    Settled,
    Recovered,
    CameAndWent,
    Removed,
}

impl Notification {
    pub fn items(&self) -> impl Iterator<Item = &NotificationItem> {
        self.changes.iter().chain(&self.still)
    }

    pub fn worst(&self) -> Verdict {
        self.items().map(NotificationItem::severity).max().unwrap_or_default()
    }

    /// The worst verdict, which is STALE rather than OK if a check has never been read.
    pub fn verdict_word(&self) -> &'static str {
        self.worst().word_unless_stale(!self.never_checked.is_empty())
    }
}

impl NotificationItem {
    pub fn removed(check: &str, last_sent: Verdict, now: Moment) -> Self {
        Self {
            check: check.to_owned(),
            kind: Kind::Removed,
            verdict: last_sent,
            previous: last_sent,
            since: now,
            reasons: Reasons::default(),
            outage: None,
            note: None,
            latest: last_sent,
            timed_out: false,
        }
    }

    /// How much it asks of a person. A check that is no longer watched asks nothing.
    pub fn severity(&self) -> Verdict {
        if self.kind == Kind::Removed { Verdict::Ok } else { self.verdict }
    }
}
