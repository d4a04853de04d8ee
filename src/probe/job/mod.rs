//! A job that runs under `trackt-health job`, or a script that calls `trackt-health report`.

mod flags;
mod judge;
mod record;
mod schedule;
mod seen;
pub mod stored;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toml_edit::Item;

pub use self::flags::{Flags, Limits, Setting};
pub use self::judge::{Facts, Judgement, judge};
pub use self::record::{JobRecord, Outcome, PastRun, Wrapper};
pub use self::schedule::Schedule;
pub use self::seen::{Present, Seen};
use super::Source;
use super::contract::{Answer, Attempt, Finding, IfExcused, Kind, Late, Pace, Probe, ReadProbe};
use crate::alert::{Clock, Memo, Record, Remembered};
use crate::base::keys::{Key, Section, Takes, values};
use crate::base::moment::{Moment, exact_span};
use crate::base::time_window::Windows;
use crate::sys::clock;

pub const KIND: Kind = Kind {
    key: JOB,
    options: &[&[OK_EXIT, MAX_AGE, MAX_RUNTIME, SCHEDULE, GRACE, ALLOW_FAILURES]],
    read,
};

const JOB: Key = Key::new(
    "job",
    Takes::Switch,
    "Watch a job that calls `trackt-health job` or `trackt-health report`",
);
pub const OK_EXIT: Key =
    Key::new("ok_exit", Takes::Values("CODE"), "The exit codes that count as success")
        .by_default("0");
pub const MAX_AGE: Key =
    Key::new("max_age", Takes::Duration, "How long the job may go without succeeding");
pub const MAX_RUNTIME: Key = Key::new(
    "max_runtime",
    Takes::Duration,
    "How long the job may run before you are notified. It is never killed",
);
pub const SCHEDULE: Key = Key::new(
    "schedule",
    Takes::Texts("WHEN"),
    "The job's cron schedule, so that a missed start is noticed, such as \"0 9 * * 1-5\"",
);
pub const GRACE: Key =
    Key::new("grace", Takes::Duration, "How long after its scheduled time the job may start")
        .by_default("10m");
pub const ALLOW_FAILURES: Key = Key::new(
    "allow_failures",
    Takes::Number("RUNS"),
    "How many times in a row the job may fail and still count as OK",
)
.by_default("0");

#[derive(Debug)]
struct Job {
    /// False if only its record makes it known.
    is_in_config: bool,
    declared: Limits,
}

#[derive(Serialize, Deserialize)]
struct JobMemo {
    first_seen: Moment,
    #[serde(default)]
    seen: Seen,
}

impl Remembered for JobMemo {
    const TAG: &str = "job";
}

/// What the config says of a check, if that is a job.
pub fn declared_limits(source: &Source) -> Option<&Limits> {
    source.probe_as::<Job>().map(|job| &job.declared)
}

/// For a job that only its record makes known.
pub fn undeclared() -> Source {
    Source {
        probe: Arc::new(Job { is_in_config: false, declared: Limits::default() }),
        keys: json!({ JOB.name: true }),
    }
}

pub fn is_undeclared(source: &Source) -> bool {
    source.probe_as::<Job>().is_some_and(|job| !job.is_in_config)
}

/// Limits as a config would have them.
pub fn as_keys(limits: &Limits) -> impl Iterator<Item = (String, Value)> {
    let keys = [
        (OK_EXIT, limits.ok_exit.as_ref().map(|codes| json!(codes))),
        (MAX_AGE, as_value(&limits.max_age, |length| json!(exact_span(*length)))),
        (MAX_RUNTIME, as_value(&limits.max_runtime, |length| json!(exact_span(*length)))),
        (SCHEDULE, as_value(&limits.schedule, |schedule| json!(schedule))),
        (GRACE, as_value(&limits.grace, |length| json!(exact_span(*length)))),
        (ALLOW_FAILURES, as_value(&limits.allow_failures, |runs| json!(runs))),
    ];
    keys.into_iter().filter_map(|(key, value)| Some((key.name.to_owned(), value?)))
}

fn as_value<T>(setting: &Setting<T>, convert: fn(&T) -> Value) -> Option<Value> {
    match setting {
        Setting::NotGiven => None,
        Setting::Never => Some(json!("never")),
        Setting::Is(value) => Some(convert(value)),
    }
}

fn read(section: &mut Section<'_>, _: &Path) -> ReadProbe {
    section.require(&JOB, |item| match values::boolean(item)? {
        true => Ok(()),
        false => Err("must be true: leave it out of any other kind of check".to_owned()),
    })?;
    let declared = Limits {
        ok_exit: section.take(&OK_EXIT, values::exit_codes)?,
        max_age: section.take(&MAX_AGE, length)?.unwrap_or_default(),
        max_runtime: section.take(&MAX_RUNTIME, length)?.unwrap_or_default(),
        schedule: section.take(&SCHEDULE, schedule)?.unwrap_or_default(),
        grace: section.take(&GRACE, length)?.unwrap_or_default(),
        allow_failures: section.take(&ALLOW_FAILURES, runs)?.unwrap_or_default(),
    };
    Ok(Box::new(Job { is_in_config: true, declared }))
}

pub fn length(item: &Item) -> Result<Setting<Duration>, String> {
    setting(item, values::duration)
}

pub fn schedule(item: &Item) -> Result<Setting<Schedule>, String> {
    match values::strings(item)? {
        lines if lines.concat().trim().eq_ignore_ascii_case("never") => Ok(Setting::Never),
        lines => lines.try_into().map(Setting::Is),
    }
}

pub fn runs(item: &Item) -> Result<Setting<u32>, String> {
    setting(item, |item| {
        let number = item.as_integer().and_then(|number| number.try_into().ok());
        number.ok_or_else(|| "must be a number of runs".to_owned())
    })
}

fn setting<T>(item: &Item, read: fn(&Item) -> Result<T, String>) -> Result<Setting<T>, String> {
    Ok(values::or_never(item, read)?.map_or(Setting::Never, Setting::Is))
}

/// What the timer has seen of a job, for `job` and `report`. They leave the memo to its next run.
pub fn seen_by_timer(stored: Option<&Record>) -> Seen {
    let memo = stored.and_then(Record::memo).and_then(Memo::read::<JobMemo>);
    memo.map(|memo| memo.seen).unwrap_or_default()
}

/// Brings `seen` up to date, and judges the job by it.
pub fn follow_and_judge(
    name: &str,
    record: &JobRecord,
    declared: &Limits,
    stored: Option<&Record>,
    seen: &mut Seen,
    pause: &Windows,
    clock: Clock,
) -> Judgement {
    let was_bad = stored.is_some_and(|stored| stored.latest().is_bad());
    let boot = &clock::boot_id().unwrap_or_default();
    let present = &Present { clock, boot, awake: clock::awake(), pause, was_bad };
    let limits = &declared.or(&record.flags);
    seen.follow(record, limits, present);
    judge(&Facts { name, record, limits, seen, present })
}

impl Probe for Job {
    type Memo = JobMemo;

    fn subject(&self) -> Value {
        // A job is known by the name of its check.
        Value::Null
    }

    fn observe(
        &self,
        attempt: &Attempt,
        memo: Option<JobMemo>,
    ) -> anyhow::Result<Finding<JobMemo>> {
        let folder = attempt.context.state_folder.as_ref().context("there is no state folder")?;
        let (record, clock) =
            (stored::read_current(folder, &attempt.name)?, attempt.context.clock());
        let now = clock.now();
        let JobMemo { first_seen, mut seen } =
            memo.unwrap_or(JobMemo { first_seen: now, seen: Seen::default() });
        let mut record = record.unwrap_or_else(|| JobRecord::new(now));
        record.known_since = record.known_since.min(first_seen).min(now);

        let judgement = follow_and_judge(
            &attempt.name,
            &record,
            &self.declared,
            attempt.record.as_ref(),
            &mut seen,
            &attempt.pause,
            clock,
        );
        let last_sign = record.succeeded();
        let (answer, late) = match judgement {
            Judgement::Read(reading) => (Answer::Read(reading), None),
            Judgement::Awaited(why) => (Answer::Awaited(why), None),
            Judgement::Overdue(reading) => {
                let if_excused =
                    if last_sign.is_some() { IfExcused::Ok } else { IfExcused::Awaited };
                (Answer::Read(reading), Some(Late { names: vec!["it".to_owned()], if_excused }))
            }
        };
        let max_age = self.declared.or(&record.flags).max_age.value().copied().unwrap_or_default();
        Ok(Finding {
            answer,
            memo: Some(JobMemo { first_seen: record.known_since, seen }),
            pace: Some(Pace { max_age, last_sign, late }),
        })
    }
}
