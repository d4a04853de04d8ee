//! A file that a daemon or a job touches for as long as it works.

mod file;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Finding};
use super::grace::Grace;
use super::kind::{Kind, Probe, ReadProbe};
use crate::keys::{Key, Section, Takes, values};
use crate::moment::span;
use crate::state::Remembered;
use crate::verdict::{Reading, Verdict};

pub const KIND: Kind = Kind { key: HEARTBEAT, options: &[&[MAX_AGE]], read };

const HEARTBEAT: Key = Key::new(
    "heartbeat",
    Takes::Path,
    "Watch a file that must be touched regularly, or the newest that matches a pattern",
);
const MAX_AGE: Key = Key::new("max_age", Takes::Duration, "How old it may be");

#[derive(Debug)]
struct Heartbeat {
    path: PathBuf,
    max_age: Duration,
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct HeartbeatMemo(Grace);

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
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let max_age = self.max_age;
        let (newest, beat) = file::newest(&self.path)?.unzip();
        let clock = attempt.context.clock();
        let now = clock.now();
        let last = attempt.memo().map(|HeartbeatMemo(grace)| grace);
        let mut grace = Grace::follow(last, attempt, beat, &clock)?;

        let shown = newest.as_ref().unwrap_or(&self.path).display();
        let reading = match beat {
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
        let reading = match grace.excuse(reading.verdict.is_bad(), max_age, now) {
            Some(excuse) => Reading::new(Verdict::Ok, format!("{shown} {excuse}")),
            None => reading,
        };
        Finding::remembering(reading, &HeartbeatMemo(grace))
    }
}
