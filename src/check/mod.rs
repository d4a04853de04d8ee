//! Observing: runs the checks side by side and turns what they say into readings.

mod observation;
mod schedule;

use std::path::PathBuf;

pub use observation::{Observation, Observations};
pub use schedule::{Scheduler, observe, observe_afresh, samples};

use crate::config::{Check, Source};
use crate::probe::{self, Deadline, format};
use crate::state::{Memo, Record};
use crate::verdict::Reading;

const NOTHING_TO_WATCH: &str = "trackt was not found on PATH or in ~/trackt-watch, \
    and there is no config. Add a check, such as: trackt-health add disk --disk ~";

/// What one check gets to work with.
struct Attempt {
    check: Check,
    home: PathBuf,
    record: Option<Record>,
    clock_jumped: bool,
    deadline: Deadline,
}

impl Attempt {
    fn make(&self) -> (Reading, Option<Memo>) {
        let memo = self.record.as_ref().and_then(|record| record.memo.as_ref());
        let seen = match &self.check.source {
            Source::Command { command, format } => {
                Ok((format::run(command, format, &self.home, self.deadline), None))
            }
            Source::Disk { path, min_free } => {
                probe::disk::look(path, *min_free).map(|reading| (reading, None))
            }
            Source::Daemon { found_by, artifacts } => {
                probe::daemon::look(found_by, artifacts, memo)
            }
            Source::Heartbeat { path, max_age } => {
                probe::heartbeat::look(path, *max_age, self.record.as_ref(), self.clock_jumped)
            }
            Source::Unit { name, system } => probe::unit::look(name, *system, memo),
            Source::NothingToWatch => Ok((Reading::unparseable(NOTHING_TO_WATCH), None)),
        };
        // A probe that cannot see is never OK.
        seen.unwrap_or_else(|error| (Reading::unparseable(format!("{error:#}")), None))
    }
}
