//! The events that are logged, and the wording of each.

use std::fmt::Write;

use super::escalation::{Escalation, Resolution};
use super::state::LogFile;
use crate::base::moment::{Moment, span};
use crate::base::text;
use crate::base::verdict::{Reasons, Verdict};
use crate::store::Version;
use crate::store::logs::{self, Change};
use crate::sys;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Transition {
        check: String,
        from: Verdict,
        to: Verdict,
        reasons: Reasons,
    },
    /// Too many bad readings, none of which was confirmed.
    UnconfirmedFailures {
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
        note: Option<String>,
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

impl Event {
    /// The log that it belongs in, and its entry there, which ends in a newline.
    pub fn entry(&self, now: Moment) -> (LogFile, String) {
        let line = match self {
            Self::History(change) => {
                let entry = logs::Entry { version: Version, at: now, change: change.clone() };
                return (
                    LogFile::History,
                    serde_json::to_string(&entry).unwrap_or_default() + "\n",
                );
            }
            Self::Resolved(escalation) => return (LogFile::AttentionLog, outcome(escalation, now)),
            Self::Transition { check, from, to, reasons } if reasons.is_empty() => {
                format!("{from} -> {to}  {check}")
            }
            Self::Transition { check, from, to, reasons } => {
                format!("{from} -> {to}  {check}: {reasons}")
            }
            Self::UnconfirmedFailures { check, worst, reasons } => {
                format!("FLAPPING  {check}: often {worst}, though never confirmed: {reasons}")
            }
            Self::Removed { check, was } => {
                format!("REMOVED  {check}: removed from the config while {was}")
            }
            Self::Suppressed { slot, holds } => {
                format!("ESCALATION SUPPRESSED: {slot} holds {holds}")
            }
            Self::Cleared { slot } => format!(
                "ESCALATION CLEARED: someone cleared our item from {slot}; it returns in a \
             day, or if things worsen"
            ),
            Self::Acked { checks, note: None } => format!("ACKNOWLEDGED  {checks}"),
            Self::Acked { checks, note: Some(note) } => format!("ACKNOWLEDGED  {checks}: {note}"),
            Self::AckUndone { checks } => format!("ACKNOWLEDGEMENT UNDONE  {checks}"),
            Self::Snoozed { checks, until } => format!("SNOOZED  {checks}: until {until}"),
            Self::SnoozeEnded { checks } => format!("SNOOZE ENDED  {checks}"),
            Self::Fault(cause) => format!("FAULT  {cause}"),
            Self::Test => "TEST  sent by `trackt-health test`; nothing is wrong".to_owned(),
        };
        (LogFile::AlertsLog, format!("{now}  {}\n", text::one_line(&line)))
    }
}

fn outcome(escalation: &Escalation, now: Moment) -> String {
    let mut entry =
        format!("## {now}: trackt-health closed its request on {}\n\n", sys::hostname());
    for (check, outcome) in &escalation.outcomes {
        let ending = match outcome.ending {
            Resolution::Recovered => "recovered",
            Resolution::Acknowledged => "was acknowledged",
            Resolution::Removed => "was removed from the config",
            Resolution::Withdrawn => "was withdrawn",
        };
        let raised = &outcome.raised;
        let (length, reasons) =
            (span(outcome.at.since(raised.since)), text::code_span(&raised.reasons.to_string()));
        let _ = writeln!(
            entry,
            "- **{check}** {ending} after {length}. It was {} from {}: {reasons}",
            raised.condition(),
            raised.since
        );
    }
    entry + "\n"
}
