//! What a channel should be told now: the present truth about each check in its outbox.

use serde::Serialize;

use super::outbox;
use crate::config::Trigger;
use crate::moment::Moment;
use crate::state::{Held, Mute, Outage, Record, State, Why};
use crate::verdict::{Reasons, Verdict, worst_first};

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

/// `None` if the channel has nothing to hear.
pub fn for_channel(state: &State, channel: &str, on: Trigger, now: Moment) -> Option<News> {
    let outbox =
        state.outboxes.get(channel).filter(|outbox| !outbox.off && !outbox.held.is_empty())?;
    let mut news = News::default();
    for (name, record) in state.alerting() {
        let mute = Mute::of(state, name, now);
        match outbox.held.get(name) {
            Some(held) if !mute.holds_news() => news.changes.push(item(name, record, Some(held))),
            _ if record.in_trouble()
                && !mute.silences_known_trouble()
                && outbox::concerns(channel, on, name, record) =>
            {
                news.still.push(item(name, record, None));
            }
            _ => news.muted += usize::from(record.in_trouble() && mute.silences_known_trouble()),
        }
    }
    let [changes, still] =
        [news.changes, news.still].map(|items| worst_first(items, |item| item.verdict));
    Some(News { changes, still, muted: news.muted }).filter(|news| !news.changes.is_empty())
}

/// All that is bad, muted or not, for a hook that hears of every run.
pub fn everything(state: &State) -> News {
    let troubled = state.alerting().filter(|(_, record)| record.in_trouble());
    let still =
        worst_first(troubled.map(|(name, record)| item(name, record, None)), |item| item.verdict);
    News { still, ..News::default() }
}

fn item(name: &str, record: &Record, held: Option<&Held>) -> NewsItem {
    let (previous, why) = held.map_or((record.verdict, Why::Reminder), |held| (held.was, held.why));
    let kind = match why {
        _ if record.flapping.is_some() => Kind::Flapping,
        Why::Settled => Kind::Settled,
        Why::Reminder if record.verdict.is_bad() => Kind::StillBad,
        _ if record.verdict.is_bad() => Kind::Bad,
        _ if previous.is_bad() => Kind::Recovered,
        _ => Kind::CameAndWent,
    };
    let since = record.flapping.as_ref().map_or(record.since, |flapping| flapping.since);
    NewsItem {
        check: name.to_owned(),
        kind,
        verdict: record.verdict,
        previous,
        since,
        reasons: record.cause(),
        outage: record.outage.clone(),
    }
}
