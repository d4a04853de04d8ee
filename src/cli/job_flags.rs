//! The flags of `job`. Their values are checked here and not by clap, so that a bad one is
//! reported while the job still runs.

use std::ffi::OsString;

use clap::Args;
use toml_edit::{Array, Item, value};

use crate::base::keys::Key;
use crate::probe::job::{
    ALLOW_FAILURES, Flags, GRACE, Limits, MAX_AGE, MAX_RUNTIME, OK_EXIT, SCHEDULE, Setting, length,
    runs, schedule,
};

// A doc comment here would replace the help of `job`.
#[derive(Args, Clone, Default)]
pub struct JobCall {
    /// The job's name, as `status` will show it
    pub name: String,
    #[arg(long, alias = "ok_exit", value_name = "CODE", num_args = 1.., value_delimiter = ',')]
    #[arg(help = OK_EXIT.help_with_default())]
    ok_exit: Vec<String>,
    #[arg(long, alias = "max_age", value_name = "DURATION", help = MAX_AGE.help)]
    max_age: Option<String>,
    #[arg(long, alias = "max_runtime", value_name = "DURATION", help = MAX_RUNTIME.help)]
    max_runtime: Option<String>,
    #[arg(long, value_name = "WHEN", help = SCHEDULE.help)]
    schedule: Vec<String>,
    #[arg(long, value_name = "DURATION", help = GRACE.help_with_default())]
    grace: Option<String>,
    #[arg(long, alias = "allow_failures", value_name = "RUNS")]
    #[arg(help = ALLOW_FAILURES.help_with_default())]
    allow_failures: Option<String>,
    /// The program to run and its arguments. No shell reads them
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub words: Vec<OsString>,
    /// Why clap refused each flag that it did.
    #[arg(skip)]
    pub(super) mistakes: Vec<String>,
    #[arg(skip)]
    pub(super) refusal: Option<Refusal>,
}

/// Why nothing may run.
#[derive(Clone)]
pub(super) enum Refusal {
    /// The real command may begin with this word, so what follows `--` may be only its operands.
    StrayWord(OsString),
    NoCommand,
    /// Help would exit 0, which the caller would take for the job's success.
    AsksForHelp,
}

impl JobCall {
    pub fn flags(&self) -> Flags {
        let mut mistakes = self.mistakes.clone();
        let lines = (!self.schedule.is_empty()).then(|| value(Array::from_iter(&self.schedule)));
        let limits = Limits {
            ok_exit: or_note(exit_codes(&self.ok_exit), &mut mistakes),
            max_age: setting(&MAX_AGE, self.max_age.as_ref().map(value), length, &mut mistakes),
            max_runtime: setting(
                &MAX_RUNTIME,
                self.max_runtime.as_ref().map(value),
                length,
                &mut mistakes,
            ),
            schedule: setting(&SCHEDULE, lines, schedule, &mut mistakes),
            grace: setting(&GRACE, self.grace.as_ref().map(value), length, &mut mistakes),
            allow_failures: setting(
                &ALLOW_FAILURES,
                self.allow_failures.as_deref().map(number),
                runs,
                &mut mistakes,
            ),
        };
        Flags { limits, mistakes }
    }
}

/// A flag with a bad value counts as not given.
fn or_note<T: Default>(value: Result<T, String>, mistakes: &mut Vec<String>) -> T {
    value.map_err(|mistake| mistakes.push(mistake)).unwrap_or_default()
}

/// Reads a flag as its key is read.
pub fn setting<T>(
    key: &Key,
    given: Option<Item>,
    read: fn(&Item) -> Result<Setting<T>, String>,
    mistakes: &mut Vec<String>,
) -> Setting<T> {
    let read = given.as_ref().map_or(Ok(Setting::NotGiven), read);
    or_note(read.map_err(|cause| format!("--{} {cause}", key.flag())), mistakes)
}

fn number(text: &str) -> Item {
    text.trim().parse::<i64>().map_or_else(|_| value(text), value)
}

fn exit_codes(given: &[String]) -> Result<Option<Vec<u8>>, String> {
    let codes = given.iter().map(|code| code.trim()).filter(|code| !code.is_empty());
    match codes.map(str::parse).collect::<Result<Vec<u8>, _>>() {
        _ if given.is_empty() => Ok(None),
        Ok(codes) if !codes.is_empty() => Ok(Some(codes)),
        _ => Err("--ok-exit must list exit codes from 0 to 255, such as 0,24".to_owned()),
    }
}
