//! How each command finds its config and state.

use super::arguments::Command;
use super::terminal::warn;
use crate::config::{Caller, Setup};
use crate::sys::environment::Environment;
use crate::sys::{self, command};
use crate::timer::Timer;

/// Also returns the timer, for a command that can take the time to ask the user manager.
pub fn settle(command: &Command, shell: Environment) -> anyhow::Result<(Setup, Option<Timer>)> {
    let only_reads = matches!(
        command,
        Command::Status { .. }
            | Command::Show { .. }
            | Command::History { .. }
            | Command::Validate { .. }
            | Command::Run { dry_run: true }
    );
    if !only_reads {
        shell.ensure_own_home()?;
    }
    let (caller, timer) = match command {
        // These compare the shell with the timer themselves.
        Command::Install { .. }
        | Command::Uninstall
        | Command::Doctor { .. }
        | Command::Check { from_unit: true, .. } => return Ok((Setup::of(shell), None)),
        Command::Run { dry_run: false } if sys::is_this_process() => {
            command::count_a_signal_as_success();
            (Caller::Service, None)
        }
        Command::Run { dry_run: false } => (Caller::Run, None),
        Command::Add(_)
        | Command::Check { .. }
        | Command::Forget { .. }
        | Command::Run { dry_run: true }
        | Command::Remove { .. }
        | Command::Notify { .. }
        | Command::Test { .. } => (Caller::OtherCommand, Timer::find(&shell)),
        _ => (Caller::OtherCommand, None),
    };
    let setup = Setup::resolve(&shell, caller, timer.as_ref().and_then(|it| it.settings(&shell)));
    setup.warnings.iter().for_each(warn);
    Ok((setup, timer))
}

/// For `job`, which must print no warnings: its streams belong to the job.
pub fn settle_silently(shell: Environment) -> anyhow::Result<Setup> {
    shell.ensure_own_home()?;
    Ok(Setup::resolve(&shell, Caller::OtherCommand, None))
}

/// Says so if the config in effect is not what the files hold now, but their last good copy.
pub fn warn_of_config_fault(setup: &Setup) {
    setup.loaded().fault.iter().for_each(warn);
}
