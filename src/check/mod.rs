//! Observing: runs the checks side by side and turns what they say into readings.

mod format;
mod probe;
mod schedule;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use schedule::{Scheduler, observe, observe_afresh, samples};

use crate::config::{Check, Source};
use crate::moment::span;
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

#[derive(Clone, Copy)]
enum Deadline {
    Own { at: Instant, timeout: Duration },
    WholeRun { at: Instant, limit: Duration },
}

impl Deadline {
    fn at(self) -> Instant {
        match self {
            Self::Own { at, .. } | Self::WholeRun { at, .. } => at,
        }
    }

    fn missed(self) -> Reading {
        Reading::unparseable(match self {
            Self::Own { timeout, .. } => {
                format!("timed out after {}", humantime::format_duration(timeout))
            }
            Self::WholeRun { limit, .. } => {
                format!("timed out: not finished at the run's limit of {}", span(limit))
            }
        })
    }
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
