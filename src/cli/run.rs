//! `run` and `run --dry-run`.

use std::io::IsTerminal;
use std::process::ExitCode;

use super::status;
use super::terminal::{self, DIM, paint, say};
use crate::check::Observation;
use crate::config::Setup;
use crate::os::clock;
use crate::report;
use crate::report::Label;
use crate::slot::Step;
use crate::state::{LogFile, State};
use crate::tick::{self, DryRun, NotCounted};

const FAULT_WAS_NOTIFIED: u8 = 4;

pub fn run(setup: &Setup) -> ExitCode {
    let outcome = match tick::run(setup) {
        Ok(outcome) => outcome,
        Err(cause) => {
            terminal::warn(match cause {
                NotCounted::AnotherRun => "another run is in progress, so this one records nothing",
                NotCounted::LockLost => {
                    "this run was held up until later runs took over, so it records nothing"
                }
                NotCounted::HostGoingDown => "the host is going down, so this run records nothing",
            });
            return ExitCode::SUCCESS;
        }
    };
    // Without a terminal, the verdicts would fill the journal or make cron send mail.
    if std::io::stdout().is_terminal() {
        print_verdicts(setup);
    }
    outcome.faults.iter().for_each(terminal::warn);
    match (outcome.faults.is_empty(), outcome.someone_was_notified) {
        (true, _) => ExitCode::SUCCESS,
        (false, true) => FAULT_WAS_NOTIFIED.into(),
        (false, false) => ExitCode::FAILURE,
    }
}

fn print_verdicts(setup: &Setup) {
    let (config, now) = (setup.config(), clock::now());
    if let Ok(stored) = report::status::gather(&setup.folder, config, &[], now) {
        status::print(&stored, config, now);
    }
}

pub fn dry_run(setup: &Setup) -> ExitCode {
    let DryRun { observed, state, events, step, titles } = tick::dry_run(setup);
    let (config, now) = (&observed.loaded.config, observed.at);
    terminal::table(
        observed.observations.iter().map(|(name, observation)| row(name, observation, &state)),
    );

    let entries = events.iter().map(|event| event.entry(now));
    let lines = entries
        .filter(|(journal, _)| *journal == LogFile::AlertsLog)
        .map(|(_, line)| format!("log: {}", line.trim_end()));
    let sent = titles.iter().map(|(channel, title)| format!("send to {channel}: {title}"));
    let slot = match step {
        Step::Rest | Step::SetClaimAside => None,
        Step::Take => Some("write a REQUEST to"),
        Step::Rewrite => Some("update our REQUEST in"),
        Step::Resume | Step::Reclaim => Some("adopt our old REQUEST in"),
        Step::Restore => Some("put the earlier text back in"),
        Step::Surrender => {
            Some("log the text that our REQUEST replaced, since that REQUEST has left")
        }
    };
    let actions: Vec<String> = lines
        .chain(sent)
        .chain(slot.map(|verb| format!("{verb} {}", config.attention.file.display())))
        .collect();
    say(if actions.is_empty() { "\nA run would notify nobody." } else { "\nA run would:" });
    terminal::table(actions.into_iter().map(|action| [action]));

    observed.loaded.fault.iter().for_each(terminal::warn);
    observed.loaded.fault.map_or(ExitCode::SUCCESS, |_| FAULT_WAS_NOTIFIED.into())
}

fn row(name: &str, observation: &Observation, state: &State) -> [String; 3] {
    let (verdict, reasons) = match observation {
        Observation::Read { reading, .. } => {
            (terminal::verdict(reading.verdict), reading.reasons.to_string())
        }
        Observation::Awaited { why, .. } => (paint(DIM, Label::Stale), why.clone()),
        Observation::Paused => (paint(DIM, Label::Paused), String::new()),
        Observation::Skipped { behind } => {
            (paint(DIM, Label::Skipped), format!("waits for {}", behind.join(", ")))
        }
        Observation::NotDue => {
            let verdict = state.checks.get(name).map(|record| record.verdict()).unwrap_or_default();
            (terminal::verdict(verdict), "not due yet, so its last verdict stands".to_owned())
        }
    };
    [verdict, name.to_owned(), reasons]
}
