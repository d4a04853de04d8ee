//! What snoozes, acks and pauses silence. They differ on purpose: a snooze puts notifications off,
//! and an ack says that a person knows. None of them affects the log.

use serde::{Deserialize, Serialize};

use super::model::State;
use super::record::Record;
use crate::base::moment::{MINUTE, Moment};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Snooze {
    /// `None` covers every check.
    pub check: Option<String>,
    pub from: Moment,
    pub until: Moment,
}

impl Snooze {
    /// A snooze also ends if the clock is set back to before its start, or it could last for years.
    pub fn is_active(&self, now: Moment) -> bool {
        (self.from.minus(MINUTE)..self.until).contains(&now)
    }

    pub fn covers(&self, name: &str) -> bool {
        self.check.as_deref().is_none_or(|check| check == name)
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
