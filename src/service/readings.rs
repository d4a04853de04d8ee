//! Trying checks once, with nothing recorded.

use serde::{Deserialize, Serialize};

use super::trial::Question;
use crate::check::{self, Observation};
use crate::config::{self, Config};
use crate::environment::Environment;
use crate::state::folder::Folder;
use crate::verdict::Reading;

/// What do these checks say? Their gates are left out: the person wants to see them work.
#[derive(Serialize, Deserialize)]
pub struct TryChecks(pub Vec<String>);

impl Question for TryChecks {
    const NAME: &str = "checks";
    type Answer = Vec<(String, Reading)>;

    fn answer(&self, env: &Environment) -> Self::Answer {
        let mut config = config::load(env, &Folder::new(env)).config;
        config.checks.retain(|check| self.0.contains(&check.name));
        config.checks.iter_mut().for_each(|check| check.after.clear());
        of_all(&config)
    }
}

/// A skipped check has no reading.
pub fn of_all(config: &Config) -> Vec<(String, Reading)> {
    let read = |(name, observation)| Some((name, Observation::into_reading(observation)?));
    check::observe_afresh(config).into_iter().filter_map(read).collect()
}
