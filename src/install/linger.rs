//! Without lingering, a user's timers stop at logout.

use std::process::Command;

use super::Progress;
use super::systemd::output_of;
use crate::environment::Environment;
use crate::state::folder::{Folder, LINGER_MARK};

pub(super) const FIX: &str = "sudo loginctl enable-linger \"$USER\"";

pub(super) fn is_on() -> bool {
    loginctl(&["show-user", "--value", "--property=Linger"])
        .is_ok_and(|answer| answer.trim() == "yes")
}

pub(super) fn arrange(env: &Environment, may_linger: bool, say: Progress<'_>) {
    if is_on() {
        return;
    }
    if may_linger && loginctl(&["enable-linger"]).is_ok() {
        // Without the mark, uninstall leaves lingering on, which does no harm.
        let _ = Folder::new(env).save(LINGER_MARK, b"");
        say("This host has no desktop, so lingering is now on: the timer runs while you \
         are logged out."
            .to_owned());
    } else {
        say(format!("Warning: the timer stops when you log out. To keep it running: {FIX}"));
    }
}

/// Turns lingering off only if `install` turned it on.
pub(super) fn undo(env: &Environment, say: Progress<'_>) {
    let folder = Folder::new(env);
    if folder.file(LINGER_MARK).exists() && loginctl(&["disable-linger"]).is_ok() {
        let _ = folder.remove(LINGER_MARK);
        say("Turned lingering off again. If other services of yours need it: loginctl \
         enable-linger"
            .to_owned());
    }
}

fn loginctl(arguments: &[&str]) -> anyhow::Result<String> {
    let user = crate::os::user_id().to_string();
    output_of(Command::new("loginctl").arg("--no-ask-password").args(arguments).arg(user))
}
