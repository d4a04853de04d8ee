//! From a job's record and the time to a verdict. Nothing here reads a clock or a file.

mod lateness;
mod scheduled;
#[cfg(test)]
mod world;

use super::flags::Limits;
use super::record::{JobRecord, Outcome};
use super::seen::{Present, Seen};
use crate::base::verdict::{Reading, Verdict, worst_first};

#[derive(Debug)]
pub enum Judgement {
    Read(Reading),
    /// Only `max_age` is at fault, which a boot, a resume or a pause may excuse.
    Overdue(Reading),
    /// No run has succeeded yet, and nothing is wrong.
    Awaited(String),
}

/// All that a job is judged by.
pub struct Facts<'a> {
    pub name: &'a str,
    pub record: &'a JobRecord,
    /// Its keys, and its flags where it has no such key.
    pub limits: &'a Limits,
    /// It must be up to date with `present`.
    pub seen: &'a Seen,
    pub present: &'a Present<'a>,
}

pub fn judge(job: &Facts<'_>) -> Judgement {
    let failures = job.record.failures.iter().rev().filter(|failure| {
        !failures_are_allowed(job) && !scheduled::is_ended_by_a_start(failure, job)
    });
    let faults: Vec<Reading> = failures
        .map(|failure| reading_of(&failure.outcome))
        .chain(scheduled::faults(job))
        .chain(lateness::of_run_in_progress(job))
        .chain(lateness::by_habit(job))
        .chain(refused_flags(job.record))
        .collect();
    match lateness::by_max_age(job) {
        overdue if !faults.is_empty() => {
            let reading = combined(faults.into_iter().chain(overdue));
            Judgement::Read(Reading { is_report: job.record.has_bad_report, ..reading })
        }
        Some(overdue) => Judgement::Overdue(overdue),
        None => scheduled::without_success(job).map_or_else(|| without_fault(job), Judgement::Read),
    }
}

fn failures_are_allowed(Facts { record, limits, .. }: &Facts<'_>) -> bool {
    let covers = |allowed: &u32| record.history.failed_runs <= *allowed;
    !record.has_bad_report && limits.allow_failures.value().is_some_and(covers)
}

fn reading_of(outcome: &Outcome) -> Reading {
    let reading = Reading::with_reasons(outcome.verdict, outcome.reasons.iter());
    Reading { output: outcome.output.clone(), ..reading }
}

fn refused_flags(record: &JobRecord) -> Option<Reading> {
    let mistakes = &record.refused_flags;
    let reason = format!("its last call had an invalid flag: {mistakes}");
    (!mistakes.is_empty()).then(|| Reading::new(Verdict::Degraded, reason))
}

fn without_fault(Facts { record, .. }: &Facts<'_>) -> Judgement {
    let allowed = record.failures.last().map(|failure| {
        let started = failure.outcome.started.brief();
        format!("the run of {started} failed, which `allow_failures` allows")
    });
    let Some(success) = &record.last_success else {
        let first = record.running.first();
        let began = first.map(|run| format!("its first run began at {}", run.started.brief()));
        return Judgement::Awaited(allowed.or(began).unwrap_or("it has not run yet".to_owned()));
    };
    let when = format!("succeeded at {}", success.ended.unwrap_or(success.started).brief());
    let reasons =
        allowed.as_deref().map_or_else(|| Vec::from_iter(success.reasons.iter()), |it| vec![it]);
    Judgement::Read(Reading::with_reasons(Verdict::Ok, reasons.into_iter().chain([&*when])))
}

/// The worst verdict, with all the reasons and the first output.
fn combined(faults: impl Iterator<Item = Reading>) -> Reading {
    let faults = worst_first(faults, |fault| fault.verdict);
    let verdict = faults.first().map_or(Verdict::Down, |worst| worst.verdict);
    let output = faults.iter().map(|fault| &fault.output).find(|output| !output.is_empty());
    let reading = Reading::with_reasons(verdict, faults.iter().flat_map(|it| it.reasons.iter()));
    Reading { output: output.cloned().unwrap_or_default(), ..reading }
}

#[cfg(test)]
mod tests;
