//! What snoozes and acks silence. They differ on purpose: a snooze puts news off, and an ack says
//! that a person knows. Neither touches the log.

use super::{Record, Snooze, State};
use crate::moment::Moment;

/// How one check is muted at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Mute<'a> {
    /// The one that keeps the check quiet the longest.
    pub snooze: Option<&'a Snooze>,
    pub acked: bool,
    pub paused: bool,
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
        }
    }

    /// No channel hears anything of the check for now. An ack lets news through, because a hook
    /// may reach someone else. So does a pause: what it lets through is from before it, and might
    /// else never find a time that is neither paused nor quiet.
    pub fn holds_news(self) -> bool {
        self.snooze.is_some()
    }

    /// Trouble that is known already is not brought up again: not by a reminder, not in a message
    /// about another check, and not by an escalation.
    pub fn silences_known_trouble(self) -> bool {
        self.snooze.is_some() || self.acked || self.paused
    }

    /// The check leaves the attention item. Under a snooze it stays, if it is there.
    pub fn leaves_item(self) -> bool {
        self.acked
    }

    /// No item is put in the slot for this check's sake.
    pub fn delays_item(self) -> bool {
        self.snooze.is_some()
    }
}
