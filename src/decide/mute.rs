//! Snoozes and acknowledgements. They govern interruptions, never the log.

use std::time::Duration;

use super::outbox;
use crate::config::Config;
use crate::moment::{MINUTE, Moment};
use crate::state::{ChannelId, Mute, Record, Snooze, State, Why};

pub fn snooze(state: &mut State, check: Option<&str>, length: Duration, now: Moment) {
    let running = state
        .snoozes
        .iter()
        .find(|snooze| snooze.check.as_deref() == check && snooze.is_active(now));
    let from = running.map_or(now, |snooze| snooze.from);
    state.snoozes.retain(|snooze| snooze.check.as_deref() != check);
    state.snoozes.push(Snooze { check: check.map(str::to_owned), from, until: now.plus(length) });
}

/// Ends one check's snooze, or all. The next run tells what is still bad. Returns how many ended.
pub fn wake(state: &mut State, check: Option<&str>, now: Moment) -> usize {
    let chosen = |snooze: &&mut Snooze| {
        snooze.is_active(now) && (check.is_none() || snooze.check.as_deref() == check)
    };
    state
        .snoozes
        .iter_mut()
        .filter(chosen)
        .map(|snooze| snooze.until = snooze.from.minus(MINUTE))
        .count()
}

/// Acknowledges one check or all that are in trouble, and returns their names.
pub fn ack(state: &mut State, check: Option<&str>) -> Vec<String> {
    let mut names = Vec::new();
    for (name, record) in &mut state.checks {
        if record.alert && record.in_trouble() && check.is_none_or(|check| check == name) {
            record.acked = Some(record.severity());
            names.push(name.clone());
        }
    }
    // This person knows. A hook may reach someone else, so its news stays held.
    if let Some(toasts) = state.outboxes.get_mut(&ChannelId::Toast) {
        toasts.held.retain(|name, _| !names.contains(name));
    }
    names
}

pub(super) fn end_ack(record: &mut Record, before: &Record) {
    let worsened = record.acked.is_some_and(|acked| record.severity().rank() > acked.rank())
        || !record.parts.is_subset(&before.parts);
    if worsened || !record.in_trouble() {
        record.acked = None;
    }
}

/// Forgets snoozes that are over, and posts what they covered that is still bad.
pub(super) fn end_snoozes(state: &mut State, config: &Config, now: Moment) {
    let ended: Vec<Snooze> =
        state.snoozes.extract_if(.., |snooze| !snooze.is_active(now)).collect();
    let woken = |name: &str| {
        ended.iter().any(|snooze| snooze.covers(name))
            && !Mute::of(state, name, now).silences_known_trouble()
    };
    let still_bad = state.alerting().filter(|(name, record)| record.in_trouble() && woken(name));
    for (name, record) in
        still_bad.map(|(name, record)| (name.clone(), record.clone())).collect::<Vec<_>>()
    {
        outbox::post(state, config, &name, &record, Some(Why::Reminder), now);
    }
}
