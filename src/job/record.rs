//! What is known of one job, and how a start, an end or a report changes it. Runs are ordered by
//! number, since the clock may be set back. The command line is not stored: it may hold a secret.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wrapper::Wrapper;
use crate::moment::Moment;
use crate::state::{Document, Version};
use crate::transcript::Transcript;
use crate::verdict::{Reading, Reasons, Verdict};

/// How many failures of overlapping runs are kept.
const MOST_FAILURES: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobRecord {
    pub version: Version<1>,
    pub known_since: Moment,
    pub flags: Limits,
    /// The last call had a flag that could not be read, so a limit may be missing.
    pub flags_were_refused: bool,
    pub runs_started: u64,
    pub running: Vec<Run>,
    pub last_success: Option<Outcome>,
    /// The failures that no success has ended yet, oldest first.
    pub failures: Vec<Failure>,
}

impl Document for JobRecord {}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub ok_exit: Option<Vec<u8>>,
    pub max_age: Option<Duration>,
    pub max_runtime: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub number: u64,
    pub started: Moment,
    pub wrapper: Wrapper,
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

impl Limits {
    pub fn or(&self, other: &Self) -> Self {
        Self {
            ok_exit: self.ok_exit.clone().or(other.ok_exit.clone()),
            max_age: self.max_age.or(other.max_age),
            max_runtime: self.max_runtime.or(other.max_runtime),
        }
    }

    pub fn ok_exit(&self) -> &[u8] {
        self.ok_exit.as_deref().unwrap_or(&[0])
    }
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

    pub fn start(&mut self, wrapper: Wrapper, started: Moment) {
        let number = self.next_number();
        self.running.push(Run { number, started, wrapper });
    }

    /// An outcome with no start on record, such as a report, counts as the newest run.
    pub fn end(&mut self, wrapper: &Wrapper, outcome: Outcome) {
        let started = self.running.extract_if(.., |run| run.wrapper == *wrapper).next();
        let run = started.map_or_else(|| self.next_number(), |run| run.number);
        if outcome.verdict.is_bad() {
            self.failures.retain(|earlier| earlier.overlaps_until >= run);
            self.failures.push(Failure { run, overlaps_until: self.runs_started, outcome });
            self.failures.drain(..self.failures.len().saturating_sub(MOST_FAILURES));
        } else {
            // The success of an older run does not end the failure of a newer one.
            self.failures.retain(|failure| failure.run > run);
            self.last_success = Some(outcome);
        }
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
                self.end(&wrapper, Outcome { ended: None, ..outcome });
            }
        }
    }

    fn next_number(&mut self) -> u64 {
        self.runs_started += 1;
        self.runs_started
    }
}
