//! The groups that this user was added to, and that a process lacks because it is older than that.
//!
//! A user manager hands its own groups to every service. With lingering it outlasts each login, so
//! the usual advice to log in again does not help the timer.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use procfs::process::Process;

use super::command::{self, PastLimit};
use super::{account, user_id};
use crate::base::text;

/// `id` and `getent` may have to ask a directory server.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(4);

/// The names of those that this process lacks. There are none if that cannot be found out.
pub fn lacked_by_this_process() -> Vec<String> {
    Process::myself().ok().and_then(|process| lacked_by(&process)).unwrap_or_default()
}

/// The names of those that this user's manager lacks, if it runs.
pub fn lacked_by_user_manager() -> Vec<String> {
    let mut processes = procfs::process::all_processes().into_iter().flatten().flatten();
    processes.find(is_user_manager).and_then(|manager| lacked_by(&manager)).unwrap_or_default()
}

/// What gives the timer a new group.
pub fn restart_advice() -> String {
    format!(
        "reboot, or restart the user manager, which ends a desktop session: sudo systemctl restart \
         user@{}",
        user_id()
    )
}

fn is_user_manager(process: &Process) -> bool {
    process.status().is_ok_and(|status| status.name == "systemd" && status.euid == user_id())
        && process.cmdline().is_ok_and(|words| words.iter().any(|word| word == "--user"))
}

fn lacked_by(process: &Process) -> Option<Vec<String>> {
    let status = process.status().ok()?;
    let mut lacked = Vec::new();
    // Given a name, `id` lists the account's groups, and not its own.
    for id in output_of("id", &["-G", "--", &account::name().ok()?])?.split_whitespace() {
        let number = id.parse().ok()?;
        if number != status.egid && !status.groups.contains(&number) {
            let entry = output_of("getent", &["group", id])?;
            lacked.push(entry.split_once(':').map_or(id, |(name, _)| name).to_owned());
        }
    }
    Some(lacked)
}

fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null());
    let finished = command::run(&mut command, Instant::now() + LOOKUP_TIMEOUT, PastLimit::Stop);
    Some(text::decode(&finished.ok()?.stdout.head))
}
