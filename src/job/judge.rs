//! From a job's record and the time to a verdict.

use super::record::{JobRecord, Limits, Outcome};
use crate::moment::{Moment, span};
use crate::verdict::{Reading, Verdict, worst_first};

#[derive(Debug)]
pub enum Judgement {
    Read(Reading),
    /// Only `max_age` is at fault, which a boot or a resume may excuse.
    Overdue(Reading),
    /// No run has ended yet, and none is overdue.
    Awaited(String),
}

/// A limit that is `declared` in the config takes precedence over the flag of the same name.
pub fn judge(record: &JobRecord, declared: &Limits, now: Moment) -> Judgement {
    let limits = declared.or(&record.flags);
    let failures = record.failures.iter().rev().map(|failure| reading_of(&failure.outcome));
    let mut faults: Vec<Reading> = failures.chain(overrun(record, &limits, now)).collect();
    if record.flags_were_refused {
        let reason = "its last call had a flag that was refused: run that line by hand to see why";
        faults.push(Reading::new(Verdict::Degraded, reason));
    }
    match (overdue(record, &limits, now), &record.last_success) {
        (overdue, _) if !faults.is_empty() => {
            Judgement::Read(combined(faults.into_iter().chain(overdue)))
        }
        (Some(overdue), _) => Judgement::Overdue(overdue),
        (None, Some(success)) => Judgement::Read(all_is_well(success)),
        (None, None) => Judgement::Awaited(match record.running.first() {
            Some(run) => format!("its first run began at {}", run.started.brief()),
            None => "it has not run yet".to_owned(),
        }),
    }
}

fn reading_of(outcome: &Outcome) -> Reading {
    let reading = Reading::with_reasons(outcome.verdict, outcome.reasons.iter());
    Reading { output: outcome.output.clone(), ..reading }
}

fn all_is_well(success: &Outcome) -> Reading {
    let when = format!("succeeded at {}", success.ended.unwrap_or(success.started).brief());
    Reading::with_reasons(Verdict::Ok, success.reasons.iter().chain([when.as_str()]))
}

fn overrun(record: &JobRecord, limits: &Limits, now: Moment) -> Option<Reading> {
    let limit = limits.max_runtime?;
    let run = record.running.iter().find(|run| now.since(run.started) > limit)?;
    let (started, limit) = (run.started.brief(), span(limit));
    Some(Reading::new(
        Verdict::Down,
        format!("the run of {started} is still running after {limit}"),
    ))
}

fn overdue(record: &JobRecord, limits: &Limits, now: Moment) -> Option<Reading> {
    let max_age = limits.max_age?;
    let succeeded = record.last_success.as_ref().and_then(|success| success.ended);
    if now.apart(succeeded.unwrap_or(record.known_since)) <= max_age {
        return None;
    }
    let (max_age, known_since) = (span(max_age), record.known_since.brief());
    let reason = match succeeded {
        Some(at) if at > now => format!("its last success is dated {}, in the future", at.brief()),
        Some(at) => format!("no run has succeeded for {max_age}: the last was at {}", at.brief()),
        None => {
            format!("no run has succeeded for {max_age}: none since first seen at {known_since}")
        }
    };
    Some(Reading::new(Verdict::Down, reason))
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
