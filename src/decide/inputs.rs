//! What a run knows, apart from what it observed.

use std::time::Duration;

use crate::config::Config;
use crate::moment::{MINUTE, Moment};
use crate::state::RunStamp;

/// The timer's interval, for counting runs when `last_run` is lost.
const USUAL_INTERVAL: Duration = MINUTE.saturating_mul(5);

/// The inputs of one run.
pub struct Tick<'a> {
    pub config: &'a Config,
    /// False if the config may lack checks that are still wanted.
    pub config_is_complete: bool,
    pub config_fault: Option<&'a str>,
    pub previous: Option<RunStamp>,
    pub run: RunStamp,
}

/// Numbers this run. Flapping is measured in runs, so a lost count is made up from the time.
pub fn stamp(noted: Option<RunStamp>, committed: Option<RunStamp>, now: Moment) -> RunStamp {
    let done = match (noted, committed) {
        (None, Some(old)) => {
            old.number + now.since(old.at).as_secs().saturating_sub(1) / USUAL_INTERVAL.as_secs()
        }
        _ => noted.max(committed).map_or(0, |last| last.number),
    };
    RunStamp { number: done + 1, at: now }
}
