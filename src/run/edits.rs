//! The changes that a person makes to the state: `snooze`, `ack` and `forget`.
//!
//! Each takes the names or patterns that were typed, and none stands for every check. With one unknown name,
//! nothing is changed.

use anyhow::Context;

use super::{edit_state, update_item};
use crate::alert::{AlertId, Event, Mute, mute};
use crate::base::moment::Moment;
use crate::base::{names, redact};
use crate::config::Setup;
use crate::store::Transaction;

/// In bytes.
const LONGEST_NOTE: usize = 1000;

pub enum SnoozeEnd {
    Ended,
    WasNotSnoozed,
    /// This check is still under the snooze of every check.
    StillSnoozed(String),
}

/// Returns the checks that were named.
pub fn snooze(setup: &Setup, typed: &[String], until: Moment) -> anyhow::Result<Vec<String>> {
    edit_checks(setup, typed, |transaction, checks| {
        let now = transaction.now();
        for check in each_or_all(checks) {
            mute::snooze(transaction.state_mut(), check, until, now);
        }
        transaction.add([Event::Snoozed { checks: in_words(checks), until }]);
        checks.to_vec()
    })
}

pub fn end_snooze(setup: &Setup, typed: &[String]) -> anyhow::Result<SnoozeEnd> {
    edit_checks(setup, typed, |transaction, checks| {
        let now = transaction.now();
        let ended: usize =
            each_or_all(checks).map(|it| mute::wake(transaction.state_mut(), it, now)).sum();
        transaction.add((ended > 0).then(|| Event::SnoozeEnded { checks: in_words(checks) }));
        let is_snoozed = |name: &&String| {
            Mute::of(transaction.state(), &AlertId::of_check(name), now).holds_notifications()
        };
        match checks.iter().find(is_snoozed) {
            Some(name) => SnoozeEnd::StillSnoozed(name.clone()),
            None if ended == 0 => SnoozeEnd::WasNotSnoozed,
            None => SnoozeEnd::Ended,
        }
    })
}

/// Returns the checks that had an alert to acknowledge.
pub fn ack(setup: &Setup, typed: &[String], note: Option<&str>) -> anyhow::Result<Vec<String>> {
    let is_short = note.is_none_or(|note| note.len() <= LONGEST_NOTE);
    anyhow::ensure!(is_short, "the note is past the limit of {LONGEST_NOTE} bytes");
    let note = note.map(redact::line).filter(|note| !note.is_empty());
    edit_checks(setup, typed, |transaction, checks| {
        let now = transaction.now();
        let acked: Vec<String> = each_or_all(checks)
            .flat_map(|check| mute::ack(transaction.state_mut(), check, note.as_deref(), now))
            .map(String::from)
            .collect();
        if !acked.is_empty() {
            transaction.add([Event::Acked { checks: in_words(&acked), note }]);
            update_item(setup.config(), transaction);
        }
        acked
    })
}

/// Returns the checks that had been acknowledged.
pub fn undo_ack(setup: &Setup, typed: &[String]) -> anyhow::Result<Vec<String>> {
    edit_checks(setup, typed, |transaction, checks| {
        let undone: Vec<String> = each_or_all(checks)
            .flat_map(|check| mute::undo_ack(transaction.state_mut(), check))
            .map(String::from)
            .collect();
        if !undone.is_empty() {
            transaction.add([Event::AckUndone { checks: in_words(&undone) }]);
            update_item(setup.config(), transaction);
        }
        undone
    })
}

/// Drops what a check's probe remembers. If there was anything, returns the names of the parts that
/// had failed.
pub fn forget(setup: &Setup, name: &str) -> anyhow::Result<Option<Vec<String>>> {
    names::select(&[name], setup.config().checks.iter().map(|check| &check.name))?;
    let drop_memo = || {
        edit_state(setup, |transaction| {
            Ok(transaction.state_mut().checks.get_mut(name).and_then(|record| {
                record.take_memo()?;
                Some(record.failed_parts().map(|(name, _)| name.to_owned()).collect())
            }))
        })
    };
    // A run in progress has read the memo already, and would store it again.
    let dropped = setup.folder.locks.as_only_run(drop_memo);
    dropped.context("a run is in progress: try again when it is over")?
}

pub fn in_words(checks: &[String]) -> String {
    if checks.is_empty() { "every check".to_owned() } else { checks.join(", ") }
}

fn edit_checks<T>(
    setup: &Setup,
    typed: &[String],
    edit: impl FnOnce(&mut Transaction<'_>, &[String]) -> T,
) -> anyhow::Result<T> {
    edit_state(setup, |transaction| {
        let configured = setup.config().checks.iter().map(|check| &check.name);
        let checks =
            names::select_matching(typed, configured.chain(transaction.state().checks.keys()))?;
        Ok(edit(transaction, &checks))
    })
}

/// With no names it gives one `None`, which stands for every check.
fn each_or_all(checks: &[String]) -> impl Iterator<Item = Option<&str>> {
    checks.iter().map(|name| Some(name.as_str())).chain(checks.is_empty().then_some(None))
}
