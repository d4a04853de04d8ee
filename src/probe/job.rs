//! A job that runs under `trackt-health job`, or a script that calls `trackt-health report`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toml_edit::Item;

use super::attempt::{Attempt, Finding};
use super::grace::Grace;
use super::kind::{Kind, Probe, ReadProbe};
use super::source::Source;
use crate::job::{JobRecord, Judgement, Limits, judge, store};
use crate::keys::{Key, Section, Takes, values};
use crate::moment::Moment;
use crate::state::{Memo, Remembered};
use crate::verdict::{Reading, Verdict};

pub const KIND: Kind = Kind { key: JOB, options: &[&[OK_EXIT, MAX_AGE, MAX_RUNTIME]], read };

const JOB: Key =
    Key::new("job", Takes::Switch, "Watch a job that runs under `trackt-health job`, or reports");
pub const OK_EXIT: Key =
    Key::new("ok_exit", Takes::Values("CODE"), "The exit codes of a success").by_default("0");
pub const MAX_AGE: Key =
    Key::new("max_age", Takes::Duration, "How long it may go without a success");
pub const MAX_RUNTIME: Key =
    Key::new("max_runtime", Takes::Duration, "How long a run may take; it is never killed");

#[derive(Debug)]
struct Job {
    declared: Limits,
}

#[derive(Serialize, Deserialize)]
struct JobMemo {
    first_seen: Moment,
    grace: Grace,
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
    Source { probe: Arc::new(Job { declared: Limits::default() }), keys: json!({ JOB.name: true }) }
}

/// Limits as a config would have them.
pub fn as_keys(limits: &Limits) -> impl Iterator<Item = (String, Value)> {
    let words = |length: Duration| json!(humantime::format_duration(length).to_string());
    let keys = [
        (OK_EXIT, limits.ok_exit.as_ref().map(|codes| json!(codes))),
        (MAX_AGE, limits.max_age.map(words)),
        (MAX_RUNTIME, limits.max_runtime.map(words)),
    ];
    keys.into_iter().filter_map(|(key, value)| Some((key.name.to_owned(), value?)))
}

fn read(section: &mut Section<'_>, _: &Path) -> ReadProbe {
    section.require(&JOB, |item| match values::boolean(item)? {
        true => Ok(()),
        false => Err("must be true: leave it out of any other kind of check".to_owned()),
    })?;
    let declared = Limits {
        ok_exit: section.take(&OK_EXIT, exit_codes)?,
        max_age: section.take(&MAX_AGE, values::duration)?,
        max_runtime: section.take(&MAX_RUNTIME, values::duration)?,
    };
    Ok(Box::new(Job { declared }))
}

fn exit_codes(item: &Item) -> Result<Vec<u8>, String> {
    let codes = values::json_values(item).ok();
    let codes = codes.and_then(|codes| serde_json::from_value(codes.into()).ok());
    codes.ok_or_else(|| "must list exit codes from 0 to 255, such as [0, 24]".to_owned())
}

impl Probe for Job {
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let folder = attempt.context.state_folder.as_ref().context("there is no state folder")?;
        let (record, clock) =
            (store::read_current(folder, &attempt.name)?, attempt.context.clock());
        let now = clock.now();
        let (first_seen, grace) =
            attempt.memo().map(|it: JobMemo| (it.first_seen, it.grace)).unzip();
        let mut record = record.unwrap_or_else(|| JobRecord::new(now));
        record.known_since = record.known_since.min(first_seen.unwrap_or(now)).min(now);

        let succeeded = record.last_success.as_ref().and_then(|success| success.ended);
        let mut grace = Grace::follow(grace, attempt, succeeded, &clock)?;
        let max_age = self.declared.or(&record.flags).max_age.unwrap_or_default();
        let judgement = judge(&record, &self.declared, now);
        let excuse = grace.excuse(matches!(judgement, Judgement::Overdue(_)), max_age, now);
        let memo = Some(Memo::of(&JobMemo { first_seen: record.known_since, grace })?);
        Ok(match (judgement, excuse.map(|excuse| format!("it {excuse}"))) {
            (Judgement::Awaited(why), _) => Finding::Awaited { why, memo },
            (_, Some(why)) if succeeded.is_none() => Finding::Awaited { why, memo },
            (_, Some(why)) => Finding::Read { reading: Reading::new(Verdict::Ok, why), memo },
            (Judgement::Read(reading) | Judgement::Overdue(reading), None) => {
                Finding::Read { reading, memo }
            }
        })
    }
}
