//! What snoozes, acks and pauses silence. They differ on purpose: a snooze puts notifications off,
//! and an ack says that a person knows. None of them affects the log.

use super::id::ChannelId;
use super::state::record::Record;
use super::state::{Snooze, State, ToastId};
use crate::base::moment::{MINUTE, Moment};

pub fn snooze(state: &mut State, check: Option<&str>, until: Moment, now: Moment) {
    let running = state
        .snoozes
        .iter()
        .find(|snooze| snooze.check.as_deref() == check && snooze.is_active(now));
    let from = running.map_or(now, |snooze| snooze.from);
    state.snoozes.retain(|snooze| snooze.check.as_deref() != check);
    state.snoozes.push(Snooze { check: check.map(str::to_owned), from, until });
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

/// How one check is muted at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Mute<'a> {
    /// Of the snoozes that cover the check, the one that ends last.
    pub snooze: Option<&'a Snooze>,
    pub acked: bool,
    pub paused: bool,
    /// Each failed part is snoozed or acked where it is watched.
    pub at_source: bool,
}

impl<'a> Mute<'a> {
    pub fn of(state: &'a State, check: &str, now: Moment) -> Self {
        Self::of_record(state, check, state.checks.get(check), now)
    }

    /// For a record that has been taken out of `state`.
    pub fn of_record(state: &'a State, check: &str, record: Option<&Record>, now: Moment) -> Self {
        let snoozes = state.snoozes.iter();
        let covering = snoozes.filter(|snooze| snooze.is_active(now) && snooze.covers(check));
        Self {
            snooze: covering.max_by_key(|snooze| snooze.until),
            acked: record.is_some_and(Record::is_acked),
            paused: record.is_some_and(Record::is_paused),
            at_source: record.is_some_and(Record::is_muted_at_source),
        }
    }

    /// Whether no channel is notified of the check for now. An ack does not hold notifications,
    /// since a hook may reach someone else. Nor does a pause: one from before it might never be
    /// sent, if the pause and the quiet hours together cover the day.
    pub fn holds_notifications(self) -> bool {
        self.snooze.is_some()
    }

    /// Trouble that is known already is not brought up again by a reminder or an escalation.
    pub fn silences_known_trouble(self) -> bool {
        self.leaves_lists() || self.paused
    }

    /// Whether a message about another check leaves this one out. A paused check stays listed, or
    /// the message would read as an all-clear.
    pub fn leaves_lists(self) -> bool {
        self.snooze.is_some() || self.acked || self.at_source
    }

    /// Whether the check is taken out of the attention item. A snoozed one that is there stays.
    pub fn leaves_item(self) -> bool {
        self.acked || self.at_source
    }

    /// Whether no new item is put in the slot for this check.
    pub fn delays_item(self) -> bool {
        self.snooze.is_some()
    }
}
