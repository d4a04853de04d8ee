//! A file that a daemon or a job touches for as long as it works.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Look;
use crate::moment::{MINUTE, Moment, span};
use crate::os::{clock, files};
use crate::state::{Memo, Record, Remembered};
use crate::verdict::{Reading, Verdict};

const LONGEST_GRACE: Duration = MINUTE.saturating_mul(30);
/// The time slept is the difference of two clocks, read one after the other.
const SLEEP_JITTER_SECONDS: u64 = 2;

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

pub fn look(path: &Path, max_age: Duration, record: Option<&Record>, clock_jumped: bool) -> Look {
    let beat = files::if_present(fs_err::metadata(path).and_then(|found| found.modified()))?
        .map(Moment::from);
    let now = clock::now();
    let mut memo = remember(record, beat, clock_jumped, now)?;

    let shown = path.display();
    let reading = match beat {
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
    Ok((reading, Some(Memo::of(&memo)?)))
}

/// Notices a boot or a resume, and starts the grace of a heartbeat that was OK before it.
fn remember(
    record: Option<&Record>,
    beat: Option<Moment>,
    clock_jumped: bool,
    now: Moment,
) -> anyhow::Result<HeartbeatMemo> {
    let (boot, slept_seconds) = (clock::boot_id()?, clock::slept().as_secs());
    let last = record.and_then(|record| record.memo.as_ref()?.read::<HeartbeatMemo>());
    let (Some(record), Some(last)) = (record, last) else {
        return Ok(HeartbeatMemo { boot, slept_seconds, grace_from: None, excused: false });
    };
    if boot == last.boot
        && slept_seconds.abs_diff(last.slept_seconds) <= SLEEP_JITTER_SECONDS
        && !clock_jumped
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
