//! What a run knows, apart from what it observed.

use crate::config::Config;
use crate::state::{Clock, Record, RunStamp, State};

/// The inputs of one run.
pub struct Tick<'a> {
    pub config: &'a Config,
    /// False if the config may lack checks that are still wanted.
    pub config_is_complete: bool,
    pub config_fault: Option<&'a str>,
    pub clock: Clock,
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

    pub(super) fn stamp(&self) -> RunStamp {
        if self.is_run() { self.clock.run_stamp() } else { self.clock.manual_stamp() }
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
