//! What a run knows, apart from what it observed.

use std::time::Duration;

use crate::config::Config;
use crate::moment::{MINUTE, Moment};
use crate::state::{Record, RunStamp, State};

/// The timer's interval, for counting runs when `last_run` is lost.
const USUAL_INTERVAL: Duration = MINUTE.saturating_mul(5);

/// The inputs of one run.
pub struct Tick<'a> {
    pub config: &'a Config,
    /// False if the config may lack checks that are still wanted.
    pub config_is_complete: bool,
    pub config_fault: Option<&'a str>,
    pub previous: Option<RunStamp>,
    /// A look has the number of the last run.
    pub run: RunStamp,
    pub kind: TickKind<'a>,
}

#[derive(Clone, Copy)]
pub enum TickKind<'a> {
    /// `began_with` is the state as it was when the checks were started.
    Run { began_with: &'a State },
    /// Between runs, by `check`, `job` or `report`. It brings readings, but no time passes.
    Look,
}

impl Tick<'_> {
    pub fn is_run(&self) -> bool {
        matches!(self.kind, TickKind::Run { .. })
    }

    /// Whether a manual check has stored a newer reading while this run's checks ran.
    pub(super) fn is_superseded(&self, state: &State, name: &str) -> bool {
        matches!(self.kind, TickKind::Run { began_with } if is_superseded(name, began_with, state))
    }
}

/// Whether `state` has a newer reading of the check than an observation that started from
/// `began_with`.
pub fn is_superseded(name: &str, began_with: &State, state: &State) -> bool {
    let revision = |state: &State| state.checks.get(name).map_or(0, Record::revision);
    revision(state) > revision(began_with)
}

/// Numbers this run. Flapping is measured in runs, so a lost count is made up from the time.
pub fn stamp(noted: Option<RunStamp>, committed: Option<RunStamp>, now: Moment) -> RunStamp {
    let done = match (noted, committed) {
        (None, Some(old)) => {
            old.number + now.since(old.at).as_secs().saturating_sub(1) / USUAL_INTERVAL.as_secs()
        }
        _ => noted.max(committed).map_or(0, |last| last.number),
    };
    RunStamp { number: done + 1, at: now }
}
