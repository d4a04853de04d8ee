//! Without lingering, a user's timers stop at logout, and one who is logged out has no manager.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::systemd::{Manager, output_of};
use super::{Progress, logind};
use crate::environment::Environment;
use crate::os;
use crate::os::files::is_same_file;
use crate::state::folder::{Folder, LINGER_MARK};

const WAIT_FOR_MANAGER: Duration = Duration::from_millis(100);
const TRIES_FOR_MANAGER: usize = 200;

/// With the name spelt out, since it may be typed in the shell of an administrator.
pub(super) fn fix() -> String {
    let user = account().map_or_else(|| os::user_id().to_string(), |(name, _)| name);
    format!("sudo loginctl enable-linger {user}")
}

/// Whether lingering would give this home folder a manager.
pub(super) fn can_start_manager(env: &Environment) -> bool {
    logind::is_running()
        && account().is_some_and(|(_, home)| is_same_file(Path::new(&home), &env.home))
}

/// Whether it was off, and is now on.
pub(super) fn turn_on() -> bool {
    !logind::lingers() && logind::set_lingering("enable-linger").is_ok()
}

/// logind does not wait for the manager that it starts.
pub(super) fn await_manager(env: &Environment) -> Option<Manager> {
    (0..TRIES_FOR_MANAGER).find_map(|_| {
        std::thread::sleep(WAIT_FOR_MANAGER);
        Manager::connect(env)
    })
}

pub(super) fn note_as_ours(env: &Environment, say: Progress<'_>) {
    // Without the mark, uninstall leaves lingering on, which does no harm.
    let folder = Folder::new(env);
    let _ = folder.locked(|| folder.save(LINGER_MARK, b""));
    say("You have no desktop here, so lingering is now on: the timer runs while you are logged \
         out."
        .to_owned());
}

/// Turns lingering off only if `install` turned it on.
pub(super) fn undo(env: &Environment, say: Progress<'_>) {
    let folder = Folder::new(env);
    if folder.file(LINGER_MARK).exists() && logind::set_lingering("disable-linger").is_ok() {
        let _ = folder.remove(LINGER_MARK);
        say("Turned lingering off again. If other services of yours need it: loginctl \
         enable-linger"
            .to_owned());
    }
}

/// This user's name and home folder. `USER` and `HOME` may be left over from another's shell.
fn account() -> Option<(String, String)> {
    let user = os::user_id().to_string();
    let entry = output_of(Command::new("getent").args(["passwd", &user])).ok()?;
    match entry.split(':').collect::<Vec<_>>()[..] {
        [name, _, _, _, _, home, ..] => Some((name.to_owned(), home.to_owned())),
        _ => None,
    }
}
