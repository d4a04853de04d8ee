//! Looking at checks now, between runs. All of it happens in the timer's environment, since the
//! hooks that tell the result need that as much as the checks do.

use std::collections::BTreeSet;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::systemd::Manager;
use super::timer::Timer;
use super::trial::{Question, Trial};
use super::{timer_paths, units};
use crate::check::{self, Observation, Observations, Scheduler};
use crate::config::{self, Config, is_own_check};
use crate::environment::Environment;
use crate::os::{clock, shutdown};
use crate::report::overview::{OFF, PAUSED, SKIPPED};
use crate::state::folder::Folder;
use crate::state::{self, LastRun, State};
use crate::verdict::{Reasons, STALE, Verdict};
use crate::{names, text, tick};

#[derive(Serialize, Deserialize)]
pub struct Look {
    /// With none, every check.
    names: Vec<String>,
    /// Why the timer might see something else.
    doubt: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub checks: Vec<(String, Outcome)>,
    /// Our own faults, and what was not recorded.
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Read(Verdict, Reasons),
    NotRun { word: String, why: String },
}

/// The error says that nothing has one of the names.
pub type Answer = Result<Seen, String>;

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
        timer.context("no user manager answers")?.trial().ask_plainly(&look)
    };
    as_timer().unwrap_or_else(|cause| look.doubting(&cause).answer(env))
}

/// For `trackt-health-check@.service`, which has the service's settings but not its drop-ins.
pub fn from_unit(env: &Environment, names: &[String]) -> Answer {
    let look = Look { names: names.to_vec(), doubt: None };
    let as_timer = || {
        let manager = Manager::connect(env).context("no user manager answers")?;
        Trial(&manager).ask_plainly(&look)
    };
    as_timer().unwrap_or_else(|cause| {
        look.doubting(&cause).answer(&env.clone().following(timer_paths::read(env)))
    })
}

impl Question for Look {
    const NAME: &str = "look";
    type Answer = Answer;

    fn answer(&self, env: &Environment) -> Answer {
        let folder = Folder::new(env);
        let (loaded, state) =
            (config::load(env, &folder), state::peek(&folder).unwrap_or_default());
        names::ensure_checks(&self.names, &loaded.config.all_names())?;
        let mut observations = check::observe(&Scheduler {
            config: &self.chosen_from(&loaded.config),
            state: &state,
            last_run: &LastRun::read(&folder),
            now: clock::now(),
        });
        let mut checks = outcomes(&observations);
        let off = self.names.iter().filter(|name| loaded.config.switched_off(name).is_some());
        checks.extend(off.map(|name| (name.clone(), not_run(OFF, "it is switched off"))));

        // Units fail as a host goes down, and their handlers still start.
        if observations.values().any(Observation::is_bad) && shutdown::has_begun() {
            let warnings = vec!["the host is going down, so nothing is recorded".to_owned()];
            return Ok(Seen { checks, warnings });
        }
        let mut warnings = Vec::new();
        if let Some(doubt) = &self.doubt {
            observations.retain(|name, seen| is_no_better(seen, &state, name));
            warnings.push(format!(
                "this is not what the timer sees, so only bad news is recorded: {doubt}"
            ));
        }
        warnings.extend(tick::tell_now(env, loaded, observations).faults);
        checks.extend(self.own_checks(&state::peek(&folder).unwrap_or_default()));
        Ok(Seen { checks, warnings })
    }
}

impl Look {
    fn doubting(self, cause: &anyhow::Error) -> Self {
        Self { doubt: Some(text::one_line(&format!("{cause:#}"))), ..self }
    }

    /// The named checks and their gates, all due.
    fn chosen_from(&self, config: &Config) -> Config {
        let (mut wanted, mut waiting) = (BTreeSet::new(), self.names.clone());
        while let Some(name) = waiting.pop() {
            let gates = config.check(&name).map(|check| check.after.clone());
            if wanted.insert(name) {
                waiting.extend(gates.into_iter().flatten());
            }
        }
        let mut chosen = config.clone();
        chosen.checks.retain(|check| wanted.is_empty() || wanted.contains(&check.name));
        chosen.checks.iter_mut().for_each(|check| check.every = None);
        chosen
    }

    /// Those that are asked after, or with no names, those in trouble. Recording has judged them.
    fn own_checks(&self, state: &State) -> Vec<(String, Outcome)> {
        let bad = state.checks.iter().filter(|(_, record)| record.verdict.is_bad());
        let names = match self.names.as_slice() {
            [] => bad.map(|(name, _)| name.clone()).collect(),
            names => names.to_vec(),
        };
        let outcome = |name: String| {
            let record = state.checks.get(&name).cloned().unwrap_or_default();
            (name, Outcome::Read(record.verdict, record.reasons))
        };
        names.into_iter().filter(|name| is_own_check(name)).map(outcome).collect()
    }
}

fn is_no_better(seen: &Observation, state: &State, name: &str) -> bool {
    let stored = state.checks.get(name).map(|record| record.verdict).unwrap_or_default();
    let Observation::Read { reading, .. } = seen else { return false };
    reading.verdict.is_bad() && reading.verdict.rank() >= stored.rank()
}

fn outcomes(observations: &Observations) -> Vec<(String, Outcome)> {
    let outcome = |observation: &Observation| match observation {
        Observation::Read { reading, .. } => {
            Outcome::Read(reading.verdict, reading.reasons.clone())
        }
        Observation::Skipped { behind } => {
            not_run(SKIPPED, &format!("waits for {}", behind.join(", ")))
        }
        Observation::Awaited { why, .. } => not_run(STALE, why),
        Observation::Paused | Observation::NotDue => not_run(PAUSED, "it is not to run now"),
    };
    observations.iter().map(|(name, seen)| (name.clone(), outcome(seen))).collect()
}

fn not_run(word: &str, why: &str) -> Outcome {
    Outcome::NotRun { word: word.to_owned(), why: why.to_owned() }
}
