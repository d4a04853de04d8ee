//! What a channel should be told now: the present truth about each check in its outbox.

use super::outbox;
use crate::channel::{Channel, Kind, News, NewsItem, Trigger};
use crate::moment::Moment;
use crate::state::{Held, Mute, Record, State, Why};
use crate::verdict::worst_first;

/// `None` if the channel has nothing to hear.
pub fn for_channel(state: &State, channel: &Channel, now: Moment) -> Option<News> {
    if channel.on == Trigger::Run {
        return Some(everything(state));
    }
    let outbox =
        state.outboxes.get(&channel.id).filter(|outbox| !outbox.off && !outbox.held.is_empty())?;
    let mut news = News::default();
    for (name, record) in state.alerting() {
        let mute = Mute::of(state, name, now);
        match outbox.held.get(name) {
            Some(held) if !mute.holds_news() => news.changes.push(item(name, record, Some(held))),
            _ if record.in_trouble()
                && !mute.silences_known_trouble()
                && outbox::concerns(channel, name, record) =>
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
fn everything(state: &State) -> News {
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
