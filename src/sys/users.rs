//! Users' names, from /etc/passwd alone. The C library's lookup opens sockets, and waits for a
//! directory server that is down.

use std::os::unix::fs::MetadataExt;

use anyhow::Context;

const PASSWD: &str = "/etc/passwd";

/// Its effective user. `None` if it has ended.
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
