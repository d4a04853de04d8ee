//! What to tell a user who may not read a log.

use crate::sys::account;

/// The groups that systemd lets read the whole journal.
const JOURNAL_READERS: [&str; 3] = ["systemd-journal", "adm", "wheel"];

pub fn advice_for_journal() -> String {
    let lacked = account::lacked_by_this_process();
    match lacked.iter().find(|group| JOURNAL_READERS.contains(&group.as_str())) {
        Some(group) => not_in_effect(group),
        None => format!("add this user to systemd-journal, and then {}", account::restart_advice()),
    }
}

/// There is none unless a new group may be all that is missing.
pub fn advice_for_file() -> Option<String> {
    let lacked = account::lacked_by_this_process();
    if lacked.is_empty() { None } else { Some(not_in_effect(&lacked.join(", "))) }
}

fn not_in_effect(group: &str) -> String {
    format!(
        "this user was added to {group}, but that is not in effect yet. In a shell, log in again. For \
         the timer, {}",
        account::restart_advice()
    )
}
