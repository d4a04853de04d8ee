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
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewsItem {
    pub check: String,
    pub kind: Kind,
    pub verdict: Verdict,
    /// What this channel last heard.
    pub previous: Verdict,
    pub since: Moment,
    pub reasons: Reasons,
    /// The present outage, or the one that ended.
    pub outage: Option<Outage>,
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
}

impl News {
    pub fn items(&self) -> impl Iterator<Item = &NewsItem> {
        self.changes.iter().chain(&self.still)
    }

    pub fn worst(&self) -> Verdict {
        self.items().map(|item| item.verdict).max().unwrap_or_default()
    }
}
