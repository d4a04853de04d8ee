//! The one mechanism behind retries, snoozes and late news: a check with something to tell is
//! held in each channel's outbox until that channel accepts a message about it.

use crate::channel::{Channel, News, Trigger};
use crate::config::Config;
use crate::moment::{DAY, Moment};
use crate::state::{ChannelId, FaultId, Held, Mute, Outbox, Record, State, Why};
use crate::verdict::Verdict;

/// Every channel that has an outbox.
pub(super) fn channels(config: &Config) -> impl Iterator<Item = &Channel> {
    config.channels.iter().filter(|channel| channel.on != Trigger::Run)
}

/// A failing hook is for the other channels to tell.
pub(super) fn concerns(channel: &Channel, name: &str, record: &Record) -> bool {
    record.alert
        && channel.id.own_check().as_deref() != Some(name)
        && (channel.on != Trigger::Escalation || record.escalated)
}

/// Posts a check that has gone from `before` to what the state now holds.
pub(super) fn post(
    state: &mut State,
    config: &Config,
    name: &str,
    before: &Record,
    why: Option<Why>,
    now: Moment,
) {
    let snoozed_from = Mute::of(state, name, now).snooze.map(|snooze| snooze.from);
    let Some(record) = state.checks.get_mut(name) else { return };
    if !record.alert {
        return withdraw(state, name);
    }
    if why.is_some() {
        record.announced = Some(now);
    }
    for channel in channels(config) {
        let Some(outbox) = state.outboxes.get_mut(&channel.id) else { continue };
        let (concerned, concerns) =
            (concerns(channel, name, before), concerns(channel, name, record));
        let why = match (concerned, concerns) {
            (false, false) => None,
            (false, true) if record.in_trouble() => Some(Why::Changed),
            _ => why,
        };
        if let Some(why) = why {
            let was = if concerned { before.severity() } else { Verdict::Ok };
            let held = outbox.held.entry(name.to_owned()).or_insert(Held { since: now, was, why });
            if why != Why::Reminder {
                held.why = why;
            }
        }

        let Some(held) = outbox.held.get(name).filter(|_| !record.in_trouble()) else { continue };
        let muted_throughout = outbox.off || snoozed_from.is_some_and(|from| held.since >= from);
        let came_and_went_unwanted = muted_throughout && !held.was.is_bad();
        // A host with no desktop would hold good news for ever. A hook keeps it, because its
        // failure is itself reported, and must not seem to mend by running out of things to say.
        let old_good_news = channel.id == ChannelId::Toast && now.apart(record.since) >= DAY;
        if came_and_went_unwanted || old_good_news {
            outbox.held.remove(name);
        }
    }
}

pub(super) fn withdraw(state: &mut State, name: &str) {
    for outbox in state.outboxes.values_mut() {
        outbox.held.remove(name);
    }
}

/// Gives a new channel its outbox, holding all the trouble that it has never heard of.
pub(super) fn open_missing(state: &mut State, config: &Config, now: Moment) {
    for channel in channels(config) {
        let outbox = state.outboxes.entry(channel.id.clone()).or_insert_with(|| {
            let unheard = state
                .checks
                .iter()
                .filter(|(name, record)| record.in_trouble() && concerns(channel, name, record));
            let held = unheard.map(|(name, _)| {
                (name.clone(), Held { since: now, was: Verdict::Ok, why: Why::Changed })
            });
            let mut outbox = Outbox::default();
            outbox.held.extend(held);
            outbox
        });
        outbox.off = !channel.enabled;
    }
}

/// Forgets the hooks that have left the config.
pub(super) fn drop_removed(state: &mut State, config: &Config) {
    state.outboxes.retain(|id, _| channels(config).any(|channel| channel.id == *id));
    state.faults.retain(|id, _| match id {
        FaultId::Channel(id) => config.channels.iter().any(|channel| channel.id == *id),
        FaultId::File(_) => true,
    });
}

/// The channel took a message with this news.
pub fn accepted(state: &mut State, channel: &ChannelId, news: &News) {
    if let Some(outbox) = state.outboxes.get_mut(channel) {
        outbox.held.retain(|name, _| news.changes.iter().all(|item| item.check != *name));
    }
}
