//! The request that runs checks, for `check`, `add`, `doctor` and the first config.

use std::collections::BTreeMap;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::Timer;
use super::request::{self, Request};
use crate::base::text;
use crate::base::verdict::Reading;
use crate::config::{Caller, Config, Setup, Texts};
use crate::run::checks::{self, Past, Selection};
use crate::run::manual::{self, Checked, Outcome};
use crate::sys::environment::Environment;
use crate::sys::{clock, command};

#[derive(Serialize, Deserialize)]
pub struct RunChecks {
    pub selection: Selection,
    pub mode: Mode,
}

#[derive(Serialize, Deserialize)]
pub enum Mode {
    /// A manual check. It notifies from the same process, since hooks need the timer's environment
    /// as much as checks do. `doubt` is that of [`manual::check`].
    Record { doubt: Option<String> },
    /// Nothing is recorded, and the checks start with no past.
    Try,
    /// The same with this text in place of the config.
    TryConfig(String),
}

/// The error says that the selection or the config's text is wrong.
pub type Answer = Result<Checked, String>;

impl Request for RunChecks {
    const NAME: &str = "checks";
    type Answer = Answer;

    fn answer(&self, setup: &Setup) -> Answer {
        let try_in = |config: &Config| {
            let observations =
                checks::observe(config, &self.selection, &Past::default(), clock::host_time());
            Checked::from(&observations)
        };
        match &self.mode {
            Mode::Record { doubt } => {
                let checked = manual::check(setup, &self.selection, doubt.as_deref());
                command::await_detached();
                checked
            }
            Mode::Try => Ok(try_in(setup.config())),
            Mode::TryConfig(text) => {
                let texts = Texts::of_one_file(setup.settings.config_file.clone(), text.clone());
                let config = setup.assembly(&[]).config_of(&texts);
                config.map(|config| try_in(&config)).map_err(|error| error.to_string())
            }
        }
    }
}

/// The readings in an answer. A check that did not run has none.
pub fn readings(answer: Answer) -> BTreeMap<String, Reading> {
    let reading = |(name, outcome)| match outcome {
        Outcome::Read(reading) => Some((name, reading)),
        Outcome::NotRun { .. } => None,
    };
    answer.into_iter().flat_map(|checked| checked.outcomes).filter_map(reading).collect()
}

/// `check`, in the timer's environment if a timer watches this state.
pub fn from_shell(setup: &Setup, timer: Option<&Timer>, names: &[String]) -> Answer {
    match request::ask_timer(setup, timer, &manual_check(names, None)) {
        Some(Ok(answer)) => answer,
        unanswered => manual_check(names, unanswered.and_then(Result::err)).answer(setup),
    }
}

/// `check` in `trackt-health-check@.service`, which the service's drop-ins do not apply to.
pub fn from_unit(env: &Environment, names: &[String]) -> Answer {
    let timer = Timer::find(env).context(request::NO_MANAGER);
    timer.and_then(|it| it.ask_as_is(&manual_check(names, None))).unwrap_or_else(|cause| {
        manual_check(names, Some(cause)).answer(&Setup::new(env, Caller::Command { timer: None }))
    })
}

/// `hindrance` is why the service could not be asked.
fn manual_check(names: &[String], hindrance: Option<anyhow::Error>) -> RunChecks {
    let selection = match names {
        [] => Selection::All,
        names => Selection::WithGates(names.to_vec()),
    };
    let doubt = hindrance.map(|cause| text::one_line(&format!("{cause:#}")));
    RunChecks { selection, mode: Mode::Record { doubt } }
}
