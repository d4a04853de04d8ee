//! The lines below the checks: the attention file, held notifications, mutes and faults.

use super::gather::{HeldDelivery, HoldCause, Status};
use super::rows::until;
use crate::alert::{AlertSelection, ChannelId};
use crate::base::moment::Moment;
use crate::cli::attention::return_in_words;
use crate::notify::attention::{CLEAR_COMMAND, Holder};
use crate::notify::message::leftover_advice;

/// `None` while the file is free or not in use, and nothing waits to go into it.
fn attention_note(status: &Status, now: Moment) -> Option<String> {
    let slot = &status.attention;
    let is_wanted =
        slot.returns_at.is_some() || status.checks.iter().any(|check| check.belongs_in_item);
    let file = slot.file.display();
    let note = match &slot.holder {
        Holder::Us => format!("{file} holds our REQUEST"),
        _ if slot.can_be_cleared && slot.edited => {
            format!("{} with `{CLEAR_COMMAND}`", leftover_advice(&slot.file))
        }
        _ if slot.can_be_cleared => leftover_advice(&slot.file),
        _ if slot.edited => {
            format!("{file} holds our item, which someone has edited; `{CLEAR_COMMAND}` removes it")
        }
        _ if !slot.enabled && is_wanted => return Some("switched off".to_owned()),
        _ if !slot.enabled => return None,
        Holder::Nobody if !is_wanted => return None,
        Holder::Nobody => format!("{file} is free"),
        Holder::Other(holds) => format!("{file} holds {holds}, which we leave alone"),
    };
    Some(match slot.returns_at {
        Some(at) => format!("{note}; {}", return_in_words(at, now)),
        None => note,
    })
}

/// Each line, with its subject. Without `expects_toasts`, nobody waits for a toast that lacks only a
/// desktop.
pub fn notes(status: &Status, expects_toasts: bool, now: Moment) -> Vec<(&str, String)> {
    let mut notes = Vec::new();
    if let Some(note) = attention_note(status, now) {
        notes.push(("attention", note));
    }
    for held in &status.held {
        let has_failed = matches!(held.cause, HoldCause::Failed(_));
        if held.channel != ChannelId::Toast || expects_toasts || has_failed {
            notes.push(("held", held_note(held)));
        }
    }
    for snooze in &status.snoozes {
        let snoozed = AlertSelection::from(Vec::from_iter(snooze.check.clone()));
        notes.push(("snoozed", format!("{snoozed} until {}", snooze.until.brief())));
    }
    for quiet in &status.quiet {
        notes.push(("quiet", format!("{} {}", quiet.channel, until(quiet.until))));
    }
    if !status.toasts {
        notes.push(("toasts", "switched off".to_owned()));
    }
    for fault in &status.faults {
        notes.push(("fault", fault.clone()));
    }
    notes
}

fn held_note(held: &HeldDelivery) -> String {
    let HeldDelivery { channel, checks, since, cause, waits_until } = held;
    let next_try = match (cause, waits_until) {
        (HoldCause::Snoozed, _) => "; it waits for the snooze to end".to_owned(),
        (_, Some(end)) => format!("; the next try is after {}", end.brief()),
        (HoldCause::QuietHours, None) => String::new(),
        (HoldCause::NoDesktop, None) => " (try `trackt-health doctor`)".to_owned(),
        (_, None) => "; the next run tries again".to_owned(),
    };
    format!("{channel} about {}, since {}: {cause}{next_try}", checks.join(", "), since.brief())
}
