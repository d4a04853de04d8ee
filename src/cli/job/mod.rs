//! `job`. Whatever goes wrong on our side, the job runs, and its status is ours.

pub(super) mod flags;
pub(super) mod line;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Context;
use flags::{JobCall, Refusal};

use super::terminal::warn;
use super::{Exit, which_files, wrong_usage};
use crate::environment::Environment;
use crate::job::run::{Delivery, Ended, Loss, Runner};
use crate::job::{JobRecord, Limits, Outcome, Wrapper, store};
use crate::os::task::Task;
use crate::os::{self, clock, panics};
use crate::tick::job::{DISK_TIMEOUT, Watch};
use crate::verdict::{Reading, Verdict};

/// The start should be on record before the job can take the host down, but not at any price.
const HEAD_START: Duration = Duration::from_millis(250);

pub fn job(config_flag: Option<PathBuf>, call: &JobCall) -> Exit {
    if let Some(refusal) = &call.refusal {
        return refuse(config_flag, call, refusal);
    }
    let mut runner = match Runner::new() {
        Ok(runner) => runner,
        Err(error) => {
            warn(format!("could not record {}: {error}", call.name));
            return Err(Command::new(&call.words[0]).args(&call.words[1..]).exec().into());
        }
    };
    let start = record_start(config_flag.clone(), call.clone());
    let mut ended = runner.run(&call.words).context("lost sight of the job")?;
    // If this failed, the end fails for the same cause, or else makes up for it.
    let _ = start.wait(DISK_TIMEOUT);
    let mut watch = open_in_time(config_flag.clone(), call);
    let declared = watch.as_ref().map(|watch| watch.declared.clone()).unwrap_or_default();
    let limits = declared.or(&call.limits());
    if ended.delivery != Delivery::Complete && ended.looks_successful(limits.ok_exit()) {
        runner.await_delivery(&mut ended);
        watch = open_in_time(config_flag, call);
    }
    let status = ended.exit_status(limits.ok_exit());
    let release = || runner.release_signals(status);
    let remarks = panics::catch(|| record_end(&watch?, call, &ended, &limits, release))
        .unwrap_or_else(|panic| Err(anyhow::Error::msg(panic)))
        .unwrap_or_else(|error| vec![format!("could not record {}: {error:#}", call.name)]);
    runner.release_signals(status);
    // Only now, since a write to stderr may block.
    if let Err(error) = &ended.status {
        warn(format!("cannot run {}: {error}", call.words[0].display()));
    }
    if let Delivery::Failed(Loss::WriteFailed(cause)) = &ended.delivery {
        warn(format!("could not write the output of {}: {cause}", call.name));
    }
    call.apply(&mut JobRecord::default()).into_iter().chain(remarks).for_each(warn);
    runner.exit(status)
}

/// Nobody may be reading stderr, so the check goes DOWN too.
fn refuse(config_flag: Option<PathBuf>, call: &JobCall, refusal: &Refusal) -> Exit {
    const USAGE: &str = "Usage: trackt-health job NAME [OPTIONS] -- COMMAND";
    os::signals::survive_file_size_limit();
    let (cause, detail) = match refusal {
        // The word is not recorded: it may be a whole command line, with a secret in it.
        Refusal::StrayWord(word) => (
            "its line has a stray word where `--` belongs, before the command",
            format!(" (`{}`)", word.display()),
        ),
        Refusal::NoCommand => ("its line has no command after `--`", String::new()),
    };
    let reading = Reading::new(Verdict::Down, format!("nothing was run: {cause}"));
    match open_in_time(config_flag, call).and_then(|watch| watch.report(reading)) {
        Ok(reported) => reported.warnings.iter().for_each(warn),
        Err(error) => warn(format!("could not record {}: {error:#}", call.name)),
    }
    Err(wrong_usage(&format!("nothing was run: {cause}{detail}. {USAGE}")))
}

/// Returns once the start is on record, or would have to wait for a lock.
fn record_start(config_flag: Option<PathBuf>, call: JobCall) -> Task<anyhow::Result<()>> {
    let (go_ahead, may_start) = mpsc::channel();
    let task = Task::start(move || {
        let (watch, wrapper) = (open(config_flag, &call.name)?, Wrapper::this_process()?);
        let before_waiting = || go_ahead.send(()).unwrap_or_default();
        let start = |record: &mut JobRecord| {
            call.apply(record);
            record.start(wrapper, clock::now());
        };
        store::edit(watch.folder(), &watch.name, before_waiting, start).map(drop)
    });
    let _ = may_start.recv_timeout(HEAD_START);
    task
}

fn open(config_flag: Option<PathBuf>, name: &str) -> anyhow::Result<Watch> {
    Watch::open(which_files::settle_silently(Environment::new(config_flag)?)?, name)
}

/// The config is read again after the job, since hours may have passed.
fn open_in_time(config_flag: Option<PathBuf>, call: &JobCall) -> anyhow::Result<Watch> {
    let name = call.name.clone();
    let opening = Task::start(move || open(config_flag, &name));
    opening.wait(DISK_TIMEOUT).context("the config or the state gave no answer")?
}

/// Returns what to say on stderr.
fn record_end(
    watch: &Watch,
    call: &JobCall,
    ended: &Ended,
    limits: &Limits,
    once_recorded: impl FnOnce(),
) -> anyhow::Result<Vec<String>> {
    let reading = ended.reading(limits.ok_exit());
    let outcome = Outcome::new(reading, ended.started, ended.at);
    let (call, wrapper) = (call.clone(), Wrapper::this_process()?);
    let end = move |record: &mut JobRecord| {
        // Otherwise a later call's flags would be undone.
        if record.running.iter().all(|run| run.wrapper != wrapper) {
            call.apply(record);
        }
        record.end(&wrapper, outcome.clone());
    };
    Ok(watch.record_and_notify(end, once_recorded).warnings)
}
