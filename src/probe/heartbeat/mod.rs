//! A file that a daemon or a job touches for as long as it works.

mod file;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::file::Content;
use super::attempt::{Attempt, Finding};
use super::common::grace::Grace;
use super::kind::{Kind, Probe, ReadProbe};
use crate::alert::memo::Remembered;
use crate::alert::record::Record;
use crate::base::keys::{Key, Section, Takes, values};
use crate::base::moment::span;
use crate::base::verdict::{Reading, Verdict};

pub const KIND: Kind = Kind { key: HEARTBEAT, options: &[&[MAX_AGE]], read };

const HEARTBEAT: Key = Key::new(
    "heartbeat",
    Takes::Path,
    "Watch a file that must be touched regularly. With a pattern, the newest match counts",
);
const MAX_AGE: Key = Key::new("max_age", Takes::Duration, "DOWN if the file is older than this");

#[derive(Debug)]
struct Heartbeat {
    path: PathBuf,
    max_age: Duration,
}

#[derive(Serialize, Deserialize)]
struct HeartbeatMemo {
    #[serde(flatten)]
    grace: Grace,
    #[serde(default)]
    content: Content,
}

impl Remembered for HeartbeatMemo {
    const TAG: &str = "heartbeat";
}

fn read(section: &mut Section<'_>, home: &Path) -> ReadProbe {
    let path = section.require(&HEARTBEAT, |item| values::path(item, home))?;
    let max_age = section.take(&MAX_AGE, values::duration)?;
    let max_age = max_age.ok_or_else(|| section.needs("`max_age`, such as \"3m\""))?;
    Ok(Box::new(Heartbeat { path, max_age }))
}

impl Probe for Heartbeat {
    fn is_provisional(&self, record: &Record) -> bool {
        let memo = record.memo().and_then(|memo| memo.read());
        memo.is_some_and(|memo: HeartbeatMemo| memo.grace.is_excused())
    }

    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let max_age = self.max_age;
        let (last, content) =
            attempt.memo().map(|it: HeartbeatMemo| (it.grace, it.content)).unzip();
        let (matches, mut content) = (file::matches(&self.path)?, content.unwrap_or_default());
        let newest = content.newest_that_counts(&self.path, &matches);
        let beat = newest.map(|file| file.changed);
        let empty = matches.last().filter(|&file| Some(file) != newest);
        let clock = attempt.context.clock();
        let now = clock.now();
        let mut grace = Grace::follow(last, attempt, beat, &clock)?;

        let shown = newest.or(empty).map_or(&self.path, |file| &file.path).display();
        let mut reading = match beat {
            None if empty.is_some() => Reading::new(
                Verdict::Down,
                format!(
                    "{shown} is empty, and had content before. If that is meant, run {}",
                    attempt.forget_command()
                ),
            ),
            None if file::could_be_pattern(&self.path) => {
                Reading::new(Verdict::Down, format!("{shown} is missing: nothing matches it"))
            }
            None => Reading::new(Verdict::Down, format!("{shown} is missing")),
            Some(beat) if now.apart(beat) <= max_age => {
                Reading::new(Verdict::Ok, format!("{shown} was touched at {}", beat.brief()))
            }
            Some(beat) if beat > now => Reading::new(
                Verdict::Down,
                format!("{shown} is dated {} in the future", span(beat.since(now))),
            ),
            Some(beat) => Reading::new(
                Verdict::Down,
                format!(
                    "{shown} is stale: touched at {}, more than {} ago",
                    beat.brief(),
                    span(max_age)
                ),
            ),
        };
        if let Some(empty) = empty.filter(|_| beat.is_some() && reading.verdict.is_bad()) {
            let newer = format!("{} is newer, but empty", empty.path.display());
            reading = Reading::with_reasons(Verdict::Down, reading.reasons.iter().chain([&*newer]));
        }
        let reading = match grace.excuse(reading.verdict.is_bad(), max_age, now) {
            Some(excuse) => Reading::new(Verdict::Ok, format!("{shown} {excuse}")),
            None => reading,
        };
        Finding::remembering(reading, &HeartbeatMemo { grace, content })
    }
}
