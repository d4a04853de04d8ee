//! What is written down.

use crate::state::Escalation;
use crate::state::history::Change;
use crate::verdict::{Reasons, Verdict};

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Transition { check: String, from: Verdict, to: Verdict, reasons: Reasons },
    Removed { check: String, was: Verdict },
    History(Change),
    Suppressed { holds: String },
    Cleared,
    Resolved(Escalation),
    Fault(String),
    Test,
}
