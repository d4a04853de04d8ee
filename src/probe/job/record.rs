//! What is known of one job, and how a start, an end or a report changes it. Runs are ordered by
//! number, since the clock may be set back. The command line is not stored: it may hold a secret.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::flags::{Flags, Limits};
use super::history::{History, PastRun, push_within};
use super::migration;
use super::wrapper::Wrapper;
use crate::base::moment::Moment;
use crate::base::transcript::Transcript;
use crate::base::verdict::{Reading, Reasons, Verdict};
use crate::store::{Document, Migration, Version};
use crate::sys::clock::HostTime;

/// How many failures of overlapping runs are kept.
const MOST_FAILURES: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub version: Version<2>,
    pub known_since: Moment,
    pub flags: Limits,
    /// Why flags of the last call could not be read. A limit may then be missing.
    pub refused_flags: Reasons,
    /// False for a name that only `report` has used.
    pub was_wrapped: bool,
    /// The boot in which it last started or reported.
    pub last_boot: Option<String>,
    pub runs_started: u64,
    pub running: Vec<Run>,
    pub last_success: Option<Outcome>,
    /// The failures that no success has ended yet, oldest first.
    pub failures: Vec<Failure>,
    /// Whether one of them was a report. `allow_failures` does not cover that.
    pub has_bad_report: bool,
    pub history: History,
}

impl Document for JobRecord {
    const MIGRATIONS: &[Migration] = &[migration::to_v2];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub number: u64,
    pub started: Moment,
    pub wrapper: Wrapper,
    /// How long the host had been suspended since its boot, at the start.
    pub slept_seconds: Option<u64>,
}

/// How a run ended, or what a report said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub started: Moment,
    /// `None` if its wrapper vanished.
    pub ended: Option<Moment>,
    pub verdict: Verdict,
    pub reasons: Reasons,
    pub output: Transcript,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub run: u64,
    /// The runs up to this number had started before the failed run ended.
    pub overlaps_until: u64,
    pub outcome: Outcome,
}

impl Outcome {
    pub fn new(reading: Reading, started: Moment, ended: Moment) -> Self {
        let Reading { verdict, reasons, output, .. } = reading;
        Self { started, ended: Some(ended), verdict, reasons, output }
    }
}

impl JobRecord {
    pub fn new(known_since: Moment) -> Self {
        Self { known_since, ..Self::default() }
    }

    /// Limits are remembered, so that a call by hand keeps those of cron's line. `ok_exit` is not:
    /// a later call without it must not take those codes for a success.
    pub fn take_flags(&mut self, flags: &Flags) {
        self.flags.ok_exit = None;
        self.flags = flags.limits.or(&self.flags);
        self.refused_flags = Reasons::new(&flags.mistakes);
    }

    pub fn start(&mut self, wrapper: Wrapper, time: HostTime) {
        let (number, slept_seconds) = (self.next_number(), Some(time.slept.as_secs()));
        (self.was_wrapped, self.last_boot) = (true, Some(wrapper.boot.clone()));
        self.running.push(Run { number, started: time.wall, wrapper, slept_seconds });
    }

    /// `own_length` is how long the run took, if it ended by itself. A daemon that is told to stop
    /// may exit 0 too, and that says nothing of how long a run should take.
    pub fn end(&mut self, wrapper: &Wrapper, outcome: Outcome, own_length: Option<Duration>) {
        let started = self.running.extract_if(.., |run| run.wrapper == *wrapper).next();
        if started.is_none() {
            (self.was_wrapped, self.last_boot) = (true, Some(wrapper.boot.clone()));
        }
        let run = started.map_or_else(|| self.next_number(), |run| run.number);
        if outcome.verdict.is_bad() {
            self.history.failed_runs = self.history.failed_runs.saturating_add(1);
        } else if let Some(length) = own_length {
            self.history.learn_from_success(outcome.started, length);
        }
        let status = outcome.ended.and(outcome.reasons.iter().next()).unwrap_or("no end on record");
        self.conclude(run, status.to_owned(), outcome);
    }

    /// A report counts as the newest run.
    pub fn report(&mut self, outcome: Outcome, boot: &str) {
        let run = self.next_number();
        self.last_boot = Some(boot.to_owned());
        self.has_bad_report |= outcome.verdict.is_bad();
        self.conclude(run, format!("reported {}", outcome.verdict), outcome);
    }

    /// When its last success ended.
    pub fn succeeded(&self) -> Option<Moment> {
        self.last_success.as_ref()?.ended
    }

    /// Records a failure for each run whose wrapper is gone, and so will never record its end.
    pub fn end_abandoned(&mut self, is_gone: impl Fn(&Wrapper) -> bool) {
        for Run { started, wrapper, .. } in self.running.clone() {
            if is_gone(&wrapper) {
                let reason = format!(
                    "the run of {} has no end on record: it was killed, or the power was cut",
                    started.brief()
                );
                let outcome = Outcome::new(Reading::new(Verdict::Down, reason), started, started);
                self.end(&wrapper, Outcome { ended: None, ..outcome }, None);
            }
        }
    }

    fn conclude(&mut self, run: u64, status: String, outcome: Outcome) {
        self.history.add(PastRun { started: outcome.started, ended: outcome.ended, status });
        if outcome.verdict.is_bad() {
            self.failures.retain(|earlier| earlier.overlaps_until >= run);
            let failure = Failure { run, overlaps_until: self.runs_started, outcome };
            push_within(&mut self.failures, failure, MOST_FAILURES);
            return;
        }
        // The success of an older run does not end the failure of a newer one.
        self.failures.retain(|failure| failure.run > run);
        self.last_success = Some(outcome);
        if self.failures.is_empty() {
            (self.history.failed_runs, self.has_bad_report) = (0, false);
        }
    }

    fn next_number(&mut self) -> u64 {
        self.runs_started += 1;
        self.runs_started
    }
}
