//! Settles which config and which state a command speaks of, and says so where that may surprise.

use anyhow::bail;

use super::arguments::Command;
use super::terminal::warn;
use crate::environment::{Environment, Paths};
use crate::os::{command, service};
use crate::service::mismatch::Mismatch;
use crate::service::timer::Timer;
use crate::service::{mismatch, state_owner, timer_paths};

/// The timer comes too, for a command that can take the time to ask the manager.
pub fn settle(
    command: &Command,
    shell: Environment,
) -> anyhow::Result<(Environment, Option<Timer>)> {
    let only_looks = matches!(
        command,
        Command::Status { .. }
            | Command::Show { .. }
            | Command::History { .. }
            | Command::Run { dry_run: true }
    );
    if !only_looks {
        refuse_borrowed_home(&shell)?;
    }
    Ok(match command {
        // These compare the shell with the timer themselves.
        Command::Install { .. } | Command::Uninstall | Command::Doctor { .. } => (shell, None),
        Command::Check { from_unit: true, .. } => (shell, None),
        Command::Run { dry_run: false } => (of_run(&shell), None),
        Command::Add(_)
        | Command::Check { .. }
        | Command::Remove { .. }
        | Command::Notify { .. }
        | Command::Test { .. } => {
            let timer = Timer::find(&shell);
            (of_timer(&shell, timer.as_ref()), timer)
        }
        _ => (of_timer(&shell, None), None),
    })
}

/// For `job`, whose streams are not ours to write on.
pub fn settle_silently(shell: Environment) -> anyhow::Result<Environment> {
    refuse_borrowed_home(&shell)?;
    let paths = timer_paths::read(&shell);
    let env = shell.following(paths);
    Ok(state_owner::guest(&env).map_or(env, |guest| guest.env))
}

/// Root's private files in a user's home folder would stop that user's timer for good.
fn refuse_borrowed_home(env: &Environment) -> anyhow::Result<()> {
    let Some(folder) = env.folder_borrowed_by_root() else { return Ok(()) };
    bail!(
        "this is root, but {} belongs to another user, who could not use the files that root \
         would write there: leave out sudo, or use `sudo -i` for a watch of root's own",
        folder.display()
    )
}

/// With no `timer` to ask, it goes by the record.
fn of_timer(shell: &Environment, timer: Option<&Timer>) -> Environment {
    let paths = timer.and_then(|timer| timer.paths(shell)).or_else(|| timer_paths::read(shell));
    let mismatches = mismatches(shell, paths.as_ref());
    with_warnings(shell.clone().following(paths), &mismatches)
}

/// A run of our own service says what the timer uses. Any other follows the timer.
fn of_run(shell: &Environment) -> Environment {
    if service::is_this_process() {
        command::count_a_signal_as_success();
        // The watch goes on without these, and the next run tries again.
        let _ = timer_paths::write(shell, &shell.paths());
        let _ = state_owner::set(shell);
        return shell.clone();
    }
    let paths = timer_paths::read(shell);
    let mut mismatches = mismatches(shell, paths.as_ref());
    // A cron line that names its files is a second watch, and cron would mail every warning.
    mismatches.retain(|mismatch| !mismatch.is_chosen);
    let env = shell.clone().following(paths);
    state_owner::adopt(&env);
    with_warnings(env, &mismatches)
}

fn mismatches(shell: &Environment, of_timer: Option<&Paths>) -> Vec<Mismatch> {
    of_timer.map(|paths| mismatch::between(shell, paths)).unwrap_or_default()
}

fn with_warnings(env: Environment, mismatches: &[Mismatch]) -> Environment {
    if let Some(guest) = state_owner::guest(&env) {
        warn(guest.notice);
        return guest.env;
    }
    for mismatch in mismatches {
        warn(format!("{mismatch}: {}", mismatch.fix()));
    }
    env
}
