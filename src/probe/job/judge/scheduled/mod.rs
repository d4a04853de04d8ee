//! A job that does not come as its `schedule` says.

use super::Facts;
use crate::base::moment::exact_span;
use crate::base::verdict::{Reading, Verdict};
use crate::probe::job::attendance::MOST_DAYS_AWAY;
use crate::probe::job::record::Failure;

/// How an `@reboot` job stands in this boot.
#[derive(Clone, Copy, PartialEq)]
enum Boot {
    Running,
    /// It has ended, or was first known after the boot.
    NothingOwed,
    YetToStart,
    NotStarted,
}

pub fn faults(job: &Facts<'_>) -> impl Iterator<Item = Reading> {
    let (attendance, grace) = (job.seen.attendance.as_ref(), exact_span(job.limits.grace()));
    let missed = attendance.and_then(|it| it.missed).map(|time| {
        Reading::new(Verdict::Down, format!("it did not start at {}, as scheduled", time.brief()))
    });
    let away = attendance.and_then(|it| it.away_at.get(MOST_DAYS_AWAY - 1)).map(|last| {
        let reason = format!(
            "the host is never awake at the job's scheduled time: it was off or asleep on \
             {MOST_DAYS_AWAY} days, last at {}",
            last.brief()
        );
        Reading::new(Verdict::Degraded, reason)
    });
    let unstarted = (boot(job) == Some(Boot::NotStarted)).then(|| {
        Reading::new(Verdict::Down, format!("it did not start within {grace} of the boot"))
    });
    [missed, unstarted, away].into_iter().flatten()
}

/// An `@reboot` job is often a daemon, which each shutdown kills and which never succeeds.
pub fn is_ended_by_a_start(failure: &Failure, job: &Facts<'_>) -> bool {
    let is_later = job.record.running.iter().any(|run| run.number > failure.overlaps_until);
    boot(job).is_some_and(|boot| is_later || boot == Boot::YetToStart)
}

/// Why an `@reboot` job is OK without a success in this boot.
pub fn without_success(job: &Facts<'_>) -> Option<Reading> {
    let reason = match (boot(job)?, job.record.running.last()) {
        (Boot::Running, Some(run)) => format!("running since {}", run.started.brief()),
        (Boot::YetToStart, _) if job.record.runs_started > 0 => {
            format!("it may still start within {} of the boot", exact_span(job.limits.grace()))
        }
        _ => return None,
    };
    Some(Reading::new(Verdict::Ok, reason))
}

fn boot(Facts { record, limits, seen, present, .. }: &Facts<'_>) -> Option<Boot> {
    let first_boot = &seen.attendance.as_ref().filter(|_| limits.is_at_boot())?.first_boot;
    Some(if !record.running.is_empty() {
        Boot::Running
    } else if record.last_boot.as_ref().unwrap_or(first_boot) == present.boot {
        Boot::NothingOwed
    } else if present.awake <= limits.grace() && !present.was_bad {
        // A boot alone is not a recovery, so a job that was failing gets no grace period.
        Boot::YetToStart
    } else {
        Boot::NotStarted
    })
}

#[cfg(test)]
mod tests;
