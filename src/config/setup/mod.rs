//! Which config and which state a command uses.
//!
//! A shell, cron and the timer can each have other variables and XDG folders, and all must mean the
//! same watch. [`Setup::resolve`] settles that once, in three steps: it gathers the facts, decides
//! in a pure function, and records the result. The rest of the program only reads the [`Setup`].

mod records;
mod resolve;
mod secondary;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use log::debug;

pub use self::records::TimerSettings;
pub use self::resolve::{Caller, Mismatch};
use self::resolve::{Facts, Owner, RealPaths, Resolution, ToRecord};
use super::Config;
use super::assemble::Assembly;
use super::load::{self, Loaded};
use super::texts::drop_in_folder;
use crate::base::debug::OrLog;
use crate::base::moment::Moment;
use crate::store::folder::Folder;
use crate::sys::environment::Environment;
use crate::sys::files;

/// The variables, the state folder and the config of one watch.
#[derive(Clone)]
pub struct Setup {
    pub env: Environment,
    pub folder: Arc<Folder>,
    /// Where the shell means other files than the timer.
    pub mismatches: Vec<Mismatch>,
    /// The warnings about which files were chosen.
    pub warnings: Vec<String>,
    loaded: OnceLock<Loaded>,
}

impl Setup {
    /// `timer` is what the user manager has just said. Without it, the stored record counts.
    pub fn resolve(shell: &Environment, caller: Caller, timer: Option<TimerSettings>) -> Self {
        let Resolution { env, mismatches, warnings, to_record } =
            resolve::resolve(gather(shell, caller, timer));
        // A failure must not stop the command: the next run tries again, and reports a state
        // folder that takes no writes.
        let done = match to_record {
            ToRecord::Nothing => Ok(()),
            ToRecord::Owner => records::write_owner(&env),
            ToRecord::TimerAndOwner => record_as_timers(&env),
        };
        done.or_log("record which files the timer uses");
        debug!("config file: {}", env.config_file().display());
        debug!("state folder: {}", env.state_folder().display());
        Self { mismatches, warnings, ..Self::of(env) }
    }

    /// For an environment that needs no resolving, such as the timer's own.
    pub fn of(env: Environment) -> Self {
        let folder = Arc::new(Folder::new(&env, env.state_folder()));
        Self { env, folder, mismatches: Vec::new(), warnings: Vec::new(), loaded: OnceLock::new() }
    }

    /// The config in effect. It is read at the first call, so an edit must come before that.
    pub fn loaded(&self) -> &Loaded {
        self.loaded.get_or_init(|| load::load(self))
    }

    pub fn config(&self) -> &Config {
        &self.loaded().config
    }

    /// Call it after the state was written.
    pub fn tend_secondary_states(&self, now: Moment) {
        secondary::tend(&self.env, now);
    }

    /// The states of the other configs that have been tried beside this one.
    pub fn secondary_folders(&self) -> std::io::Result<Vec<Folder>> {
        Ok(secondary::environments(&self.env)?
            .iter()
            .map(|env| Folder::new(env, env.state_folder()))
            .collect())
    }

    pub fn assembly<'a>(&'a self, jobs: &'a [String]) -> Assembly<'a> {
        Assembly { env: &self.env, folder: &self.folder, jobs }
    }
}

/// Records that the timer runs with `env`, and that its state belongs to its config.
pub fn record_as_timers(env: &Environment) -> anyhow::Result<()> {
    let recorded = TimerSettings::of(env).write(&env.home);
    records::write_owner(env).and(recorded)
}

fn gather(shell: &Environment, caller: Caller, timer: Option<TimerSettings>) -> Facts<'_> {
    let mut facts =
        Facts { shell, caller, timer: None, owner: Owner::Unknown, real: RealPaths::default() };
    if caller == Caller::Service {
        return facts;
    }
    facts.timer = timer.or_else(|| TimerSettings::read(&shell.home));
    facts.owner = match records::read_owner(&facts.following_timer()) {
        Ok(Some(config)) => Owner::Config(config),
        Ok(None) => Owner::Nobody,
        Err(error) => {
            debug!("ignored: could not read which config the state belongs to: {error:#}");
            Owner::Unknown
        }
    };
    let watches = facts.timer.iter().map(|timer| timer.paths.clone()).chain([shell.paths()]);
    let (mut configs, states): (Vec<_>, Vec<_>) =
        watches.map(|paths| (paths.config_file, paths.state_folder)).unzip();
    if let Owner::Config(config) = &facts.owner {
        configs.push(config.clone());
    }
    let around_configs = configs
        .into_iter()
        .flat_map(|file| [drop_in_folder(&file), files::folder_of(&file).to_owned(), file]);
    let paths: BTreeSet<PathBuf> = around_configs.chain(states).collect();
    let with_real = |path: PathBuf| path.canonicalize().ok().map(|real| (path, real));
    facts.real = RealPaths(paths.into_iter().filter_map(with_real).collect());
    facts
}

#[cfg(test)]
mod tests;
