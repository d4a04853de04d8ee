//! Trying checks once, with nothing recorded.

use serde::{Deserialize, Serialize};

use super::request::Request;
use crate::check::{self, Observation, Past, Selection};
use crate::config::{self, Config};
use crate::environment::Environment;
use crate::os::clock;
use crate::state::folder::Folder;
use crate::verdict::Reading;

/// What do these checks say? Their gates are left out: the person wants to see them work.
#[derive(Serialize, Deserialize)]
pub struct TryChecks(pub Vec<String>);

impl Request for TryChecks {
    const NAME: &str = "checks";
    type Answer = Vec<(String, Reading)>;

    fn answer(&self, env: &Environment) -> Self::Answer {
        of(&config::load(env, &Folder::new(env)).config, &Selection::WithoutGates(self.0.clone()))
    }
}

/// A skipped check has no reading.
pub fn of_all(config: &Config) -> Vec<(String, Reading)> {
    of(config, &Selection::All)
}

fn of(config: &Config, selection: &Selection) -> Vec<(String, Reading)> {
    let read = |(name, observation)| Some((name, Observation::into_reading(observation)?));
    check::observe(config, selection, &Past::default(), clock::now())
        .into_iter()
        .filter_map(read)
        .collect()
}
