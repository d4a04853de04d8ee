//! The flags of `job`. Their values are checked here and not by clap, so that a bad one is
//! reported while the job still runs.

use std::ffi::OsString;
use std::time::Duration;

use clap::Args;

use crate::job::{JobRecord, Limits};
use crate::keys::{Key, values};
use crate::probe::job::{MAX_AGE, MAX_RUNTIME, OK_EXIT};

// A doc comment here would replace the help of `job`.
#[derive(Args, Clone, Default)]
pub struct JobCall {
    /// The job's name, which is also its check's
    pub name: String,
    #[arg(long, alias = "ok_exit", value_name = "CODE", num_args = 1.., value_delimiter = ',')]
    #[arg(help = OK_EXIT.help_with_default())]
    ok_exit: Vec<String>,
    #[arg(long, alias = "max_age", value_name = "DURATION", help = MAX_AGE.help)]
    max_age: Option<String>,
    #[arg(long, alias = "max_runtime", value_name = "DURATION", help = MAX_RUNTIME.help)]
    max_runtime: Option<String>,
    /// A program and its arguments, run directly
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
}

impl JobCall {
    /// Those that this call gives.
    pub fn limits(&self) -> Limits {
        let mut record = JobRecord::default();
        self.apply(&mut record);
        record.flags
    }

    /// Puts the flags on record, and returns what is wrong with them.
    ///
    /// A length of time is remembered, so that a call by hand keeps the limit of cron's line.
    /// `--ok-exit` holds for one call.
    pub fn apply(&self, record: &mut JobRecord) -> Vec<String> {
        let flags = &mut record.flags;
        let mut mistakes = self.mistakes.clone();
        mistakes.extend(set_length(&mut flags.max_age, &MAX_AGE, self.max_age.as_deref()).err());
        let max_runtime = self.max_runtime.as_deref();
        mistakes.extend(set_length(&mut flags.max_runtime, &MAX_RUNTIME, max_runtime).err());
        let codes = self.ok_exit.iter().map(|code| code.trim()).filter(|code| !code.is_empty());
        let codes: Result<Vec<u8>, _> = codes.map(str::parse).collect();
        if codes.is_err() {
            mistakes.push("--ok-exit must list exit codes from 0 to 255, such as 0,24".to_owned());
        }
        flags.ok_exit = codes.ok().filter(|codes| !codes.is_empty());
        record.flags_were_refused = !mistakes.is_empty();
        mistakes
    }
}

fn set_length(limit: &mut Option<Duration>, key: &Key, given: Option<&str>) -> Result<(), String> {
    if let Some(text) = given {
        *limit = values::or_never(&toml_edit::value(text), values::duration)
            .map_err(|cause| format!("--{} {cause}", key.flag()))?;
    }
    Ok(())
}
