//! This user's account. `USER` and `HOME` may be left over from another's shell.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use super::command::{self, PastLimit, Termination};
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
