//! Snoozes and acks. They affect notifications and the attention item, but never the log.

use std::time::Duration;

use crate::base::moment::{MINUTE, Moment};
use crate::state::{ChannelId, Mute, Snooze, State, ToastId};

pub fn snooze(state: &mut State, check: Option<&str>, length: Duration, now: Moment) {
    let running = state
        .snoozes
        .iter()
        .find(|snooze| snooze.check.as_deref() == check && snooze.is_active(now));
    let from = running.map_or(now, |snooze| snooze.from);
    state.snoozes.retain(|snooze| snooze.check.as_deref() != check);
    state.snoozes.push(Snooze { check: check.map(str::to_owned), from, until: now.plus(length) });
}

/// Ends one check's snooze, or all, and returns how many ended. They are only expired here, so that
/// the next run removes them and sends the reminders.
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
pub fn ack(state: &mut State, check: Option<&str>, note: Option<&str>, now: Moment) -> Vec<String> {
    let mut names = Vec::new();
    for (name, record) in &mut state.checks {
        if record.alerts() && record.in_trouble() && check.is_none_or(|check| check == name) {
            record.ack(note);
            names.push(name.clone());
            // The person who acks needs no toast. A hook may reach someone else, so it is still
            // notified.
            state.ledgers.entry(ChannelId::Toast).or_default().mark_sent(name, record, now);
        }
    }
    names
}

/// Takes back the acknowledgement of one check or of all, and returns their names.
pub fn undo_ack(state: &mut State, check: Option<&str>) -> Vec<String> {
    let chosen = state.checks.iter_mut().filter(|(name, _)| check.is_none_or(|it| it == *name));
    chosen.filter_map(|(name, record)| record.undo_ack().then(|| name.clone())).collect()
}

/// Our toast, if it is still up although all the trouble that it lists has been muted.
pub fn muted_toast(state: &State, now: Moment) -> Option<&ToastId> {
    let listed = &state.ledgers.get(&ChannelId::Toast)?.last_sent;
    let is_muted = |name: &String| Mute::of(state, name, now).leaves_lists();
    let are_muted = !listed.is_empty() && listed.keys().all(is_muted);
    state.last_toast.as_ref().filter(|toast| are_muted && !toast.is_over)
}

/// Removes snoozes that are over. Each channel that knew of trouble under one is due a reminder.
pub(super) fn end_snoozes(state: &mut State, now: Moment) {
    let ended: Vec<Snooze> =
        state.snoozes.extract_if(.., |snooze| !snooze.is_active(now)).collect();
    let is_woken = |name: &&String| {
        ended.iter().any(|snooze| snooze.covers(name))
            && !Mute::of(state, name, now).silences_known_trouble()
    };
    let woken: Vec<String> = state.checks.keys().filter(is_woken).cloned().collect();
    for (name, last_sent) in state.ledgers.values_mut().flat_map(|ledger| &mut ledger.last_sent) {
        last_sent.remind |= woken.contains(name);
    }
}
