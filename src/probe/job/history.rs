//! A job's past runs, and what they show of how long it takes and how often it comes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::moment::{HOUR, Moment};

const MOST_RUNS: usize = 10;
/// Five landmarks span a whole day, so the runs by hand of one day never look regular.
const LANDMARK_SPACING: Duration = HOUR.saturating_mul(6);
const FEWEST_LANDMARKS: usize = 5;
/// They span over a week, so the gap of a weekend is always among them.
const MOST_LANDMARKS: usize = 32;
/// How many gaps must be of about one length for the runs to be regular.
const FEWEST_ALIKE: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// The last runs and reports, in the order of their ends.
    pub runs: Vec<PastRun>,
    /// How many runs have failed since the job was last free of failures.
    pub failed_runs: u32,
    /// Of the runs that succeeded without being signalled.
    pub longest_run: Option<Duration>,
    /// The starts of such runs, without those that came soon after the one before.
    landmarks: Vec<Moment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastRun {
    pub started: Moment,
    /// `None` if its wrapper vanished.
    pub ended: Option<Moment>,
    /// Such as `exit 0`, or `reported DOWN`.
    pub status: String,
}

/// How a job that runs regularly comes.
pub struct Habit {
    pub usual_gap: Duration,
    pub longest_gap: Duration,
}

impl History {
    pub(super) fn add(&mut self, run: PastRun) {
        push_within(&mut self.runs, run, MOST_RUNS);
    }

    pub(super) fn learn_from_success(&mut self, started: Moment, length: Duration) {
        self.longest_run = self.longest_run.max(Some(length));
        // A clock that was far ahead must not leave a gap of years.
        self.landmarks.retain(|&landmark| landmark <= started);
        if self.landmarks.last().is_none_or(|&last| started.since(last) >= LANDMARK_SPACING) {
            push_within(&mut self.landmarks, started, MOST_LANDMARKS);
        }
    }

    /// `None` unless it has run regularly.
    pub(super) fn habit(&self) -> Option<Habit> {
        let gaps = sorted_gaps(&self.landmarks);
        let are_alike = |gaps: &[Duration]| gaps[FEWEST_ALIKE - 1] <= gaps[0] * 5 / 4;
        if self.landmarks.len() < FEWEST_LANDMARKS || !gaps.windows(FEWEST_ALIKE).any(are_alike) {
            return None;
        }
        let recent = sorted_gaps(&Vec::from_iter(self.runs.iter().map(|run| run.started)));
        Some(Habit { usual_gap: *recent.get(recent.len() / 2)?, longest_gap: *gaps.last()? })
    }
}

fn sorted_gaps(times: &[Moment]) -> Vec<Duration> {
    let mut gaps: Vec<Duration> = times.windows(2).map(|pair| pair[1].apart(pair[0])).collect();
    gaps.sort();
    gaps
}

/// Drops the oldest items past `most`.
pub(super) fn push_within<T>(items: &mut Vec<T>, item: T, most: usize) {
    items.push(item);
    items.drain(..items.len().saturating_sub(most));
}
