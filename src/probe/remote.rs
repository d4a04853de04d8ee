//! What the probes of other hosts have in common.

use std::path::Path;
use std::time::Duration;

use super::attempt::{Attempt, Finding};
use super::deadline::Deadline;
use crate::net::{Client, Failure};
use crate::verdict::{Reading, Verdict};

/// They end at the deadline by themselves, and need a moment to say which step was too slow.
pub const TIME_TO_END: Duration = Duration::from_secs(5);

pub fn client<'a>(attempt: &Attempt, ca_file: Option<&'a Path>) -> Client<'a> {
    Client { ca_file, deadline: attempt.deadline.at() }
}

/// A host that is not reached is DOWN, unless the fault is ours.
pub fn conclude(
    target: &str,
    result: Result<Reading, Failure>,
    deadline: Deadline,
) -> anyhow::Result<Finding> {
    let cause = match (result, deadline) {
        (Ok(reading), _) => return Ok(reading.into()),
        (Err(Failure::Ours(error)), _) => return Err(error),
        (Err(Failure::TimedOut(_)), Deadline::WholeRun { .. }) => {
            return Ok(deadline.missed().into());
        }
        (Err(failure @ Failure::TimedOut(_)), Deadline::Own { timeout, .. }) => {
            format!("{failure} after {}", humantime::format_duration(timeout))
        }
        (Err(failure), _) => failure.to_string(),
    };
    Ok(Reading::new(Verdict::Down, format!("{cause} ({target})")).into())
}
