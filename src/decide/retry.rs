//! When a channel that has failed is tried again. A hook may deliver and still fail, so trying it
//! on every run could be a storm of its own.

use std::time::Duration;

use crate::channel::Channel;
use crate::moment::{HOUR, Moment};
use crate::state::{ChannelId, Ledger, Retry};

/// One notification is tried on every run for this long, and after that once in this long.
const BACK_OFF: Duration = HOUR;
const LONGEST_PAUSE: Duration = HOUR;

pub(super) fn is_time(channel: &Channel, ledger: &Ledger, news: &str, now: Moment) -> bool {
    // Toasts never back off: one that was refused was not shown, and a repeat replaces the first.
    let is_backing_off = |retry: &Retry| {
        channel.id != ChannelId::Toast
            && retry.news == news
            && retry.last.apart(retry.first) >= BACK_OFF
            && now.apart(retry.last) < BACK_OFF
    };
    !is_paused(ledger, now) && !ledger.retry.as_ref().is_some_and(is_backing_off)
}

/// Whether the service has asked to be left alone. A clock that is set back ends the pause.
pub(super) fn is_paused(ledger: &Ledger, now: Moment) -> bool {
    let covers =
        |retry: &Retry| retry.not_before.is_some_and(|end| (retry.last..end).contains(&now));
    ledger.retry.as_ref().is_some_and(covers)
}

pub(super) fn failed(ledger: &mut Ledger, news: &str, pause: Option<Duration>, now: Moment) {
    let same = ledger.retry.take().filter(|retry| retry.news == news);
    ledger.retry = Some(Retry {
        news: news.to_owned(),
        first: same.map_or(now, |retry| retry.first),
        last: now,
        not_before: pause.map(|pause| now.plus(pause.min(LONGEST_PAUSE))),
    });
}
