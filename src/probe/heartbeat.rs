//! A file that a daemon or a job touches for as long as it works.

mod file;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Finding};
use super::kind::{Kind, Probe, ReadProbe};
use crate::keys::{Key, Section, Takes, values};
use crate::moment::{MINUTE, Moment, span};
use crate::os::clock;
use crate::state::Remembered;
use crate::verdict::{Reading, Verdict};

pub const KIND: Kind = Kind { key: HEARTBEAT, options: &[&[MAX_AGE]], read };

const HEARTBEAT: Key = Key::new(
    "heartbeat",
    Takes::Path,
    "Watch a file that must be touched regularly, or the newest that matches a pattern",
);
const MAX_AGE: Key = Key::new("max_age", Takes::Duration, "How old it may be");

const LONGEST_GRACE: Duration = MINUTE.saturating_mul(30);
/// The time slept is the difference of two clocks, read one after the other.
const SLEEP_JITTER_SECONDS: u64 = 2;

#[derive(Debug)]
struct Heartbeat {
    path: PathBuf,
    max_age: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct HeartbeatMemo {
    boot: String,
    slept_seconds: u64,
    /// The first run after the last boot or resume that earned time to catch up.
    grace_from: Option<Moment>,
    /// Whether the last reading was OK only thanks to that time.
    excused: bool,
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
    fn look(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let max_age = self.max_age;
        let (newest, beat) = file::newest(&self.path)?.unzip();
        let now = clock::now();
        let mut memo = remember(attempt, beat, now)?;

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
        let grace = max_age.min(LONGEST_GRACE);
        let excused_until = memo
            .grace_from
            .filter(|&from| reading.verdict.is_bad() && now.apart(from) < grace)
            .map(|from| from.plus(grace));
        memo.excused = excused_until.is_some();
        let reading = excused_until.map_or(reading, |until| {
            Reading::new(
                Verdict::Ok,
                format!("{shown} has until {} to catch up after a boot or a resume", until.brief()),
            )
        });
        Finding::remembering(reading, &memo)
    }
}

/// Notices a boot or a resume, and starts the grace of a heartbeat that was OK before it.
fn remember(attempt: &Attempt, beat: Option<Moment>, now: Moment) -> anyhow::Result<HeartbeatMemo> {
    let (boot, slept_seconds) = (attempt.context.boot_id()?.clone(), clock::slept().as_secs());
    let (Some(record), Some(last)) = (&attempt.record, attempt.memo::<HeartbeatMemo>()) else {
        return Ok(HeartbeatMemo { boot, slept_seconds, grace_from: None, excused: false });
    };
    if boot == last.boot
        && slept_seconds.abs_diff(last.slept_seconds) <= SLEEP_JITTER_SECONDS
        && !attempt.context.clock_jumped
    {
        return Ok(last);
    }
    // Grace does not earn more grace, or a machine that wakes briefly would never be DOWN.
    let earned = !record.latest().is_bad() && (!last.excused || beat >= last.grace_from);
    Ok(HeartbeatMemo {
        boot,
        slept_seconds,
        grace_from: if earned { Some(now) } else { last.grace_from },
        excused: false,
    })
}
