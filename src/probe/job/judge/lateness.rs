//! A run that does not end, and a success that does not come: by a limit, or else by the job's past.

use std::time::Duration;

use super::Facts;
use crate::base::moment::{DAY, MINUTE, exact_span, span};
use crate::base::verdict::{Reading, Verdict};
use crate::probe::job::flags::Setting;
use crate::probe::job::record::Run;

/// Without a limit, a job may take this many times what it has taken before.
const LEEWAY: u32 = 3;
const SHORTEST_HANG: Duration = DAY;
/// From Friday to Tuesday, for a weekday job that has not seen a weekend yet.
const SHORTEST_ABSENCE: Duration = DAY.saturating_mul(4);

pub fn of_run_in_progress(job: &Facts<'_>) -> Option<Reading> {
    let past = |limit| job.record.running.iter().find(|run| length_of(run, job) > limit);
    match job.limits.max_runtime {
        Setting::Is(limit) => {
            let (started, limit) = (past(limit)?.started.brief(), exact_span(limit));
            let reason = format!("the run of {started} is still running after {limit}");
            Some(Reading::new(Verdict::Down, reason))
        }
        Setting::NotGiven if !job.limits.is_at_boot() => {
            let longest = job.record.history.longest_run?;
            let started = past(SHORTEST_HANG.max(longest * LEEWAY))?.started.brief();
            let reason = format!(
                "the run of {started} seems to hang: its longest run took {}. To allow more, give \
                 it `--max-runtime DURATION` or `--max-runtime never`",
                span(longest)
            );
            Some(Reading::new(Verdict::Degraded, reason))
        }
        Setting::NotGiven | Setting::Never => None,
    }
}

/// A gap between timer runs counts as `stale_after` at most, and a known suspension not at all.
fn length_of(run: &Run, job: &Facts<'_>) -> Duration {
    let clock = &job.present.clock;
    let slept = run.slept_seconds.map_or(0, |before| clock.slept_seconds().saturating_sub(before));
    let awake = clock.now().since(run.started).saturating_sub(Duration::from_secs(slept));
    awake.min(job.seen.watched_since(run.started, clock.now()))
}

pub fn by_max_age(job: &Facts<'_>) -> Option<Reading> {
    let (max_age, now) = (*job.limits.max_age.value()?, job.present.clock.now());
    let (succeeded, known_since) = (job.record.succeeded(), job.record.known_since);
    let age = now.apart(succeeded.unwrap_or(known_since));
    if age <= max_age {
        return None;
    }
    let late =
        format!("no run has succeeded for {}, and the limit is {}", span(age), exact_span(max_age));
    let reason = match succeeded {
        Some(at) if at > now => format!("its last success is dated {}, in the future", at.brief()),
        Some(at) => format!("{late}: the last was at {}", at.brief()),
        None => format!("{late}: none since first seen at {}", known_since.brief()),
    };
    Some(Reading::new(Verdict::Down, reason))
}

pub fn by_habit(job: &Facts<'_>) -> Option<Reading> {
    let Facts { name, record, limits, seen, present } = job;
    if limits.max_age != Setting::NotGiven || limits.schedule.value().is_some() {
        return None;
    }
    let (habit, succeeded) = (record.history.habit()?, record.succeeded()?);
    let limit = SHORTEST_ABSENCE.max(habit.longest_gap * LEEWAY);
    // cron starts a job a second or two late, which would show as `23h 59m`.
    let minutes = (habit.usual_gap + MINUTE / 2).as_secs() / 60;
    (seen.watched_since(succeeded, present.clock.now()) > limit).then(|| {
        let reason = format!(
            "it used to run every {}, and has not succeeded since {}. Set a limit with \
             `trackt-health add {name} --job --max-age DURATION`, or forget it with \
             `trackt-health remove {name}`",
            span(Duration::from_secs(minutes.max(1) * 60)),
            succeeded.brief()
        );
        Reading::new(Verdict::Degraded, reason)
    })
}
