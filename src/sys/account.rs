//! Users and their groups. `USER` and `HOME` may be left over from another's shell, so they are no guide.

use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use procfs::process::Process;

use super::command::{self, PastLimit, Termination};
use super::user_id;
use crate::base::text;

/// getent may have to ask a directory server.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(4);
const NO_SUCH_ACCOUNT: i32 = 2;

pub struct Account {
    pub name: String,
    pub home: String,
}

/// The account name, or the uid of a user who has no account.
pub fn name() -> anyhow::Result<String> {
    Ok(look_up()?.map_or(super::user_id().to_string(), |account| account.name))
}

/// `None` for a user who is only a number, as in a container.
pub fn look_up() -> anyhow::Result<Option<Account>> {
    let mut getent = Command::new("getent");
    getent.args(["passwd", &super::user_id().to_string()]).stdin(Stdio::null());
    let finished = command::run(&mut getent, Instant::now() + LOOKUP_TIMEOUT, PastLimit::Stop)
        .context("getent could not start")?;
    let entry = text::decode(&finished.stdout.head);
    match (finished.ending, &entry.split(':').collect::<Vec<_>>()[..]) {
        (Termination::Exited(status), _) if status.code() == Some(NO_SUCH_ACCOUNT) => Ok(None),
        (_, &[name, _, _, _, _, home, ..]) => {
            Ok(Some(Account { name: name.to_owned(), home: home.to_owned() }))
        }
        _ => bail!("getent did not say who this user is"),
    }
}

/// Whether this user's manager runs while they are logged out. `None` if logind does not say.
pub fn lingers() -> Option<bool> {
    let mut loginctl = Command::new("loginctl");
    loginctl.args(["--no-ask-password", "show-user", "--value", "--property=Linger"]);
    loginctl.arg(super::user_id().to_string()).stdin(Stdio::null());
    let finished = command::run(&mut loginctl, Instant::now() + LOOKUP_TIMEOUT, PastLimit::Stop);
    match finished.ok()?.stdout.head.trim_ascii() {
        b"yes" => Some(true),
        b"no" => Some(false),
        _ => None,
    }
}

/// `id` and `getent` may have to ask a directory server.
const GROUP_TIMEOUT: Duration = Duration::from_secs(4);

/// The groups that this user was added to, and that this process lacks because it is older than
/// that. There are none if that cannot be found out.
pub fn groups_lacked_by_this_process() -> Vec<String> {
    Process::myself().ok().and_then(|process| lacked_by(&process)).unwrap_or_default()
}

/// A user manager hands its own groups to every service. With lingering it outlasts each login, so
/// the usual advice to log in again does not help the timer.
pub fn groups_lacked_by_user_manager() -> Vec<String> {
    let mut processes = procfs::process::all_processes().into_iter().flatten().flatten();
    processes.find(is_user_manager).and_then(|manager| lacked_by(&manager)).unwrap_or_default()
}

/// What to tell a user who needs one of these groups. The first is the one to ask for.
pub fn advice_on_groups(groups: &[&str]) -> String {
    let lacked = groups_lacked_by_this_process();
    match lacked.iter().find(|group| groups.contains(&group.as_str())) {
        Some(group) => not_in_effect(group),
        None => format!("add this user to the group {}, and then {}", groups[0], restart_advice()),
    }
}

pub fn not_in_effect(group: &str) -> String {
    format!(
        "this user was added to {group}, but that is not in effect yet. In a shell, log in again. For \
         the timer, {}",
        restart_advice()
    )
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
    for id in output_of("id", &["-G", "--", &name().ok()?])?.split_whitespace() {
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
    let finished = command::run(&mut command, Instant::now() + GROUP_TIMEOUT, PastLimit::Stop);
    Some(text::decode(&finished.ok()?.stdout.head))
}

/// Users' names come from this file alone. The C library's lookup opens sockets, and waits for a
/// directory server that is down.
const PASSWD: &str = "/etc/passwd";

/// A process's effective user. `None` if it has ended.
pub fn owner_of(pid: i32) -> Option<u32> {
    Some(std::fs::metadata(format!("/proc/{pid}")).ok()?.uid())
}

/// Its number, if it has no name.
pub fn name_of(uid: u32) -> String {
    let entry = all().unwrap_or_default().into_iter().find(|&(_, id)| id == uid);
    entry.map_or(uid.to_string(), |(name, _)| name)
}

pub fn uid_of(user: &str) -> anyhow::Result<u32> {
    if let Ok(uid) = user.parse() {
        return Ok(uid);
    }
    let entry = all()?.into_iter().find(|(name, _)| name == user);
    entry.map(|(_, uid)| uid).with_context(|| {
        format!(
            "there is no user {user} in {PASSWD}; for a user from LDAP or the like, give the uid"
        )
    })
}

fn all() -> std::io::Result<Vec<(String, u32)>> {
    let entry = |line: &str| {
        let mut fields = line.split(':');
        Some((fields.next()?.to_owned(), fields.nth(1)?.parse().ok()?))
    };
    Ok(String::from_utf8_lossy(&fs_err::read(PASSWD)?).lines().filter_map(entry).collect())
}
