//! `check`.

use std::process::ExitCode;

use super::terminal::{self, DIM, Exit, paint, wrong_usage};
use crate::config::{Caller, Setup};
use crate::run::checks::Selection;
use crate::run::manual::{Checked, Outcome};
use crate::run::overview::STALE_EXIT;
use crate::sys::environment::Environment;
use crate::sys::{command, systemd};
use crate::timer::Timer;
use crate::timer::request::{self, Files, Reply, Request};

pub fn check(setup: &Setup, timer: Option<&Timer>, names: &[String]) -> Exit {
    let selection = match names {
        [] => Selection::All,
        names => Selection::WithGates(names.to_vec()),
    };
    let Checked { outcomes: checks, named, .. } =
        check_and_print(setup, timer, Files::Shared, &Request::Check(selection))?;
    let ranks = checks.iter().filter_map(|(_, outcome)| match outcome {
        Outcome::Read(reading) => Some(reading.verdict.rank()),
        Outcome::NotRun { .. } => None,
    });
    // `check backup && …` must not take a check that never ran for OK.
    let one_was_not_run = checks
        .iter()
        .any(|(name, outcome)| named.contains(name) && matches!(outcome, Outcome::NotRun { .. }));
    Ok(match ranks.max() {
        None => STALE_EXIT.into(),
        Some(0) if one_was_not_run => STALE_EXIT.into(),
        Some(worst) => worst.into(),
    })
}

/// For `trackt-health-check@.service`. It exits 0 for any verdict, since a failed unit would be a
/// second alarm. Only a name that no check has is an error.
pub fn from_unit(env: &Environment, names: &[String]) -> Exit {
    command::count_a_signal_as_success();
    let setup = Setup::new(env, Caller::Command { timer: None });
    let timer = Timer::find(env);
    // The service's drop-ins do not apply to this unit, so only the service knows its files.
    check_and_print(&setup, timer.as_ref(), Files::Timers, &Request::CheckUnits(names.to_vec()))?;
    Ok(ExitCode::SUCCESS)
}

pub fn after_unit() -> Exit {
    systemd::unload_ended_services()?;
    Ok(ExitCode::SUCCESS)
}

fn check_and_print(
    setup: &Setup,
    timer: Option<&Timer>,
    files: Files,
    request: &Request,
) -> anyhow::Result<Checked> {
    let Reply::Checked(checked) = request::ask(setup, timer, files, request).reply else {
        unreachable!("a check was asked for")
    };
    let checked = checked.map_err(wrong_usage)?;
    print_outcomes(&checked.outcomes);
    checked.warnings.iter().for_each(terminal::warn);
    Ok(checked)
}

pub fn print_outcomes(outcomes: &[(String, Outcome)]) {
    terminal::table(outcomes.iter().map(|(name, outcome)| match outcome {
        Outcome::Read(reading) => {
            [terminal::verdict(reading.verdict), name.clone(), reading.reasons.to_string()]
        }
        Outcome::NotRun { label, why } => [paint(DIM, label), name.clone(), why.clone()],
    }));
}
