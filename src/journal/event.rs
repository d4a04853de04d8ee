//! The events that are logged, and the wording of each.

use crate::moment::Moment;
use crate::state::Escalation;
use crate::state::history::Change;
use crate::verdict::{Reasons, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Transition {
        check: String,
        from: Verdict,
        to: Verdict,
        reasons: Reasons,
    },
    /// Too many bad readings, none of which was confirmed.
    Wavering {
        check: String,
        worst: Verdict,
        reasons: Reasons,
    },
    Removed {
        check: String,
        was: Verdict,
    },
    History(Change),
    /// `slot` is the attention file's name.
    Suppressed {
        slot: String,
        holds: String,
    },
    Cleared {
        slot: String,
    },
    /// Here and below, `checks` is a phrase for the line, such as a list of names.
    Acked {
        checks: String,
    },
    AckUndone {
        checks: String,
    },
    Snoozed {
        checks: String,
        until: Moment,
    },
    SnoozeEnded {
        checks: String,
    },
    Resolved(Escalation),
    Fault(String),
    Test,
}
