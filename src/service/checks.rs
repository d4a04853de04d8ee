//! Looking at checks now, between runs. All of it happens in the timer's environment, since the
//! hooks that tell the result need that as much as the checks do.

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::request::Request;
use super::systemd::Manager;
use super::timer::Timer;
use super::{timer_paths, units};
use crate::check::Selection;
use crate::environment::Environment;
use crate::text;
use crate::tick::manual::{self, Checked};

#[derive(Serialize, Deserialize)]
pub struct Look {
    /// With none, every check.
    names: Vec<String>,
    /// Why the timer might see something else.
    doubt: Option<String>,
}

/// The error says that nothing has one of the names.
pub type Answer = Result<Checked, String>;

pub fn from_shell(env: &Environment, timer: Option<&Timer>, names: &[String]) -> Answer {
    let look = Look { names: names.to_vec(), doubt: None };
    let of_timer = timer_paths::read(env).unwrap_or_else(|| env.paths());
    let is_installed = match timer {
        Some(timer) => timer.is_installed(),
        None => units::are_enabled(&units::usual_folder(env)),
    };
    // With another state folder, this is a watch of its own.
    if !is_installed || of_timer.state_folder != env.state_folder() {
        return look.answer(env);
    }
    let as_timer = || {
        ensure!(of_timer == env.paths(), "the timer uses another config");
        timer.context("no user manager answers")?.manager().ask_as_is(&look)
    };
    as_timer().unwrap_or_else(|cause| look.doubting(&cause).answer(env))
}

/// For `trackt-health-check@.service`, which has the service's settings but not its drop-ins.
pub fn from_unit(env: &Environment, names: &[String]) -> Answer {
    let look = Look { names: names.to_vec(), doubt: None };
    let as_timer = || {
        let manager = Manager::connect(env).context("no user manager answers")?;
        manager.ask_as_is(&look)
    };
    as_timer().unwrap_or_else(|cause| {
        look.doubting(&cause).answer(&env.clone().following(timer_paths::read(env)))
    })
}

impl Request for Look {
    const NAME: &str = "look";
    type Answer = Answer;

    fn answer(&self, env: &Environment) -> Answer {
        let selection = match self.names.as_slice() {
            [] => Selection::All,
            names => Selection::WithGates(names.to_vec()),
        };
        manual::check(env, &selection, self.doubt.as_deref())
    }
}

impl Look {
    fn doubting(self, cause: &anyhow::Error) -> Self {
        Self { doubt: Some(text::one_line(&format!("{cause:#}"))), ..self }
    }
}
