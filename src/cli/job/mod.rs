//! `job`.

pub mod flags;
pub mod line;

use std::path::PathBuf;
use std::sync::Arc;

use self::flags::{JobCall, Refusal};
use super::terminal::{Exit, warn, wrong_usage};
use super::which_files;
use crate::run::job::wrap::Call;
use crate::sys::environment::Environment;

const USAGE: &str = "Usage: trackt-health job NAME [OPTIONS] -- COMMAND";

pub fn job(config_flag: Option<PathBuf>, line: &JobCall) -> Exit {
    let locate = move || which_files::settle_silently(Environment::new(config_flag.clone())?);
    let call = Call {
        name: line.name.clone(),
        flags: line.flags(),
        command: line.words.clone(),
        locate: Arc::new(locate),
    };
    let (cause, detail) = match &line.refusal {
        None => match call.run(warn)? {},
        // The word is not recorded: it may be a whole command line, with a secret in it.
        Some(Refusal::StrayWord(word)) => (
            "the command line has a stray word before the command: quote a value that has spaces, \
             and put ` -- ` before the command",
            format!(". That word is `{}`", word.display()),
        ),
        Some(Refusal::NoCommand) => ("no command was given: put it after ` -- `", String::new()),
        Some(Refusal::AsksForHelp) => {
            ("the command line has `-h` or `--help` before `--`", String::new())
        }
    };
    // Under cron nobody may be reading stderr, so the check goes DOWN too.
    let reason = format!("nothing was run: {cause}");
    call.refuse(&reason).into_iter().for_each(warn);
    Err(wrong_usage(format!("{reason}{detail}. {USAGE}")))
}
