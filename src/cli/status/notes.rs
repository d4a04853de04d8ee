//! The lines below the checks: the attention file, held notifications, mutes and faults.

use super::gather::{HeldDelivery, HoldCause, SlotStatus, Status};
use super::rows::until;
use crate::alert::AlertSelection;
use crate::base::moment::Moment;
use crate::cli::attention::return_in_words;
use crate::notify::attention::{CLEAR_COMMAND, Holder};
use crate::notify::message::leftover_advice;

fn attention_note(slot: &SlotStatus, now: Moment) -> String {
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
        _ if !slot.enabled => return "switched off".to_owned(),
        Holder::Nobody => format!("{file} is free"),
        Holder::Other(holds) => format!("{file} holds {holds}, which we leave alone"),
    };
    match slot.returns_at {
        Some(at) => format!("{note}; {}", return_in_words(at, now)),
        None => note,
    }
}

pub fn notes(status: &Status, now: Moment) -> Vec<(&str, String)> {
    let held = status.held.iter().filter_map(held_note);
    let snoozes = status.snoozes.iter().map(|snooze| {
        (
            "snoozed",
            format!(
                "{} until {}",
                AlertSelection::from(Vec::from_iter(snooze.check.clone())),
                snooze.until.brief()
            ),
        )
    });
    let quiet = status
        .quiet
        .iter()
        .map(|quiet| ("quiet", format!("{} {}", quiet.channel, until(quiet.until))));
    let toasts = (!status.toasts).then(|| ("toasts", "switched off".to_owned()));
    let faults = status.faults.iter().map(|fault| ("fault", fault.clone()));
    [("attention", attention_note(&status.attention, now))]
        .into_iter()
        .chain(held)
        .chain(snoozes)
        .chain(quiet)
        .chain(toasts)
        .chain(faults)
        .collect()
}

fn held_note(held: &HeldDelivery) -> Option<(&'static str, String)> {
    const HEADLESS: &str = "on a host with no desktop, set `toast = false`";
    let unsent = held.checks.iter().filter(|check| !held.sent_otherwise.contains(check));
    let unsent = unsent.map(String::as_str).collect::<Vec<_>>().join(", ");
    let HeldDelivery { channel, since, cause, .. } = held;
    let next_try = match (cause, held.waits_until) {
        (HoldCause::Snoozed, _) => "; it waits for the snooze to end".to_owned(),
        (_, Some(end)) => format!("; the next try is after {}", end.brief()),
        (HoldCause::QuietHours, None) => String::new(),
        (_, None) => "; the next run tries again".to_owned(),
    };
    let note = format!("{channel} about {unsent}, since {}: {cause}{next_try}", since.brief());
    Some(match cause {
        HoldCause::NoDesktop if held.is_headless && unsent.is_empty() => return None,
        HoldCause::NoDesktop if held.is_headless => ("held", note),
        HoldCause::NoDesktop if unsent.is_empty() => {
            ("toasts", format!("none is shown; {HEADLESS}"))
        }
        HoldCause::NoDesktop => ("held", format!("{note}; {HEADLESS}")),
        _ => ("held", note),
    })
}
