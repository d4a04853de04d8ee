//! What a message says, as data. It is also a hook's JSON, so a field is never renamed.

use serde::Serialize;

use crate::moment::Moment;
use crate::state::Outage;
use crate::verdict::{Reasons, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct News {
    /// What this channel has not heard, worst first.
    pub changes: Vec<NewsItem>,
    /// All else that is bad and not muted, because an earlier message may have gone unread.
    pub still: Vec<NewsItem>,
    /// How many checks are in trouble and left out. While any is, good news is no all-clear.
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
pub struct NewsItem {
    pub check: String,
    pub kind: Kind,
    /// The worst of a flapping. For a check that was removed, what this channel last heard.
    pub verdict: Verdict,
    /// What this channel last heard.
    pub previous: Verdict,
    pub since: Moment,
    pub reasons: Reasons,
    /// The present outage, or the one that ended.
    pub outage: Option<Outage>,
    /// The check's `note`, while it is in trouble.
    pub note: Option<String>,
    /// The confirmed verdict, which is better than `verdict` while good news is held back.
    #[serde(skip)]
    pub latest: Verdict,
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

impl News {
    pub fn items(&self) -> impl Iterator<Item = &NewsItem> {
        self.changes.iter().chain(&self.still)
    }

    pub fn worst(&self) -> Verdict {
        self.items().map(NewsItem::severity).max().unwrap_or_default()
    }

    /// The worst verdict, which is STALE rather than OK if a check has never been read.
    pub fn verdict_word(&self) -> &'static str {
        self.worst().word_unless_stale(!self.never_checked.is_empty())
    }
}

impl NewsItem {
    pub fn removed(check: &str, heard: Verdict, now: Moment) -> Self {
        Self {
            check: check.to_owned(),
            kind: Kind::Removed,
            verdict: heard,
            previous: heard,
            since: now,
            reasons: Reasons::default(),
            outage: None,
            note: None,
            latest: heard,
        }
    }

    /// How much it asks of a person. A check that is no longer watched asks nothing.
    pub fn severity(&self) -> Verdict {
        if self.kind == Kind::Removed { Verdict::Ok } else { self.verdict }
    }
}
