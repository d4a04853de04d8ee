//! How each event is worded, and which file it belongs in.

use std::fmt::Write;

use super::Event;

use crate::moment::{Moment, span};
use crate::os;
use crate::state::{Escalation, LogFile, Resolution, Version, history};
use crate::text;

/// The entry ends in a newline.
pub fn entry(event: &Event, now: Moment) -> (LogFile, String) {
    let line = match event {
        Event::History(change) => {
            let entry = history::Entry { version: Version, at: now, change: change.clone() };
            return (LogFile::History, serde_json::to_string(&entry).unwrap_or_default() + "\n");
        }
        Event::Resolved(escalation) => return (LogFile::AttentionLog, outcome(escalation, now)),
        Event::Transition { check, from, to, reasons } if reasons.is_empty() => {
            format!("{from} -> {to}  {check}")
        }
        Event::Transition { check, from, to, reasons } => {
            format!("{from} -> {to}  {check}: {reasons}")
        }
        Event::Wavering { check, worst, reasons } => {
            format!("FLAPPING  {check}: often {worst}, though never confirmed: {reasons}")
        }
        Event::Removed { check, was } => {
            format!("REMOVED  {check}: removed from the config while {was}")
        }
        Event::Suppressed { slot, holds } => format!("ESCALATION SUPPRESSED: {slot} holds {holds}"),
        Event::Cleared { slot } => format!(
            "ESCALATION CLEARED: someone cleared our item from {slot}; it returns in a \
             day, or if things worsen"
        ),
        Event::Acked { checks } => format!("ACKNOWLEDGED  {checks}"),
        Event::AckUndone { checks } => format!("ACKNOWLEDGEMENT UNDONE  {checks}"),
        Event::Snoozed { checks, until } => format!("SNOOZED  {checks}: until {until}"),
        Event::SnoozeEnded { checks } => format!("SNOOZE ENDED  {checks}"),
        Event::Fault(cause) => format!("FAULT  {cause}"),
        Event::Test => "TEST  sent by `trackt-health test`; nothing is wrong".to_owned(),
    };
    (LogFile::AlertsLog, format!("{now}  {}\n", text::one_line(&line)))
}

fn outcome(escalation: &Escalation, now: Moment) -> String {
    let mut entry = format!("## {now}: trackt-health closed its request on {}\n\n", os::hostname());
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
