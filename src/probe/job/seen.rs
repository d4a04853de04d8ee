//! What the timer has seen of a job, which its record cannot show: when the host was away, and
//! which scheduled times were missed. It is the check's memo, and stays the same on a quiet run.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attendance::Attendance;
use super::flags::Limits;
use super::record::JobRecord;
use crate::alert::clock::{Clock, RunStamp};
use crate::base::moment::Moment;
use crate::base::time_window::Windows;

/// A probe reads the clock a little before its run is stamped.
const JITTER_SECONDS: u64 = 60;

/// The host, as a job is judged.
pub struct Present<'a> {
    pub clock: Clock,
    pub boot: &'a str,
    /// Since the boot.
    pub awake: Duration,
    pub pause: &'a Windows,
    /// Whether the check's last reading was.
    pub was_bad: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    /// [`RunStamp::unwatched_seconds`] as last seen. A rise shows a gap even if the check was
    /// skipped in the run that ended it.
    unwatched_seconds: Option<u64>,
    /// For the last success and the start of each run in progress, the seconds since then that
    /// were not under watch.
    away_since: BTreeMap<Moment, u64>,
    pub(super) attendance: Option<Attendance>,
}

impl Seen {
    /// Takes in what has happened since the job was last judged.
    pub fn follow(&mut self, record: &JobRecord, limits: &Limits, present: &Present<'_>) {
        let clock = &present.clock;
        let gap = self.notice_gap(clock);
        self.attendance = limits.schedule.value().map(|schedule| {
            let mut attendance = Attendance::of(schedule, self.attendance.take(), present);
            attendance.follow(record, limits.grace(), gap.is_some(), present);
            attendance
        });
        if let Some(lost) = gap {
            let times = record.running.iter().map(|run| run.started).chain(record.succeeded());
            let away_since = |time| self.away_since(time) + lost.min(clock.now().since(time));
            self.away_since = times.map(|time| (time, away_since(time).as_secs())).collect();
        }
    }

    /// The time under watch since the last success, or since the start of a run in progress.
    pub(super) fn watched_since(&self, time: Moment, now: Moment) -> Duration {
        now.since(time).saturating_sub(self.away_since(time))
    }

    fn away_since(&self, time: Moment) -> Duration {
        Duration::from_secs(self.away_since.get(&time).copied().unwrap_or_default())
    }

    /// The time that was not under watch, if there was a gap or the clock was set back.
    fn notice_gap(&mut self, clock: &Clock) -> Option<Duration> {
        let now = clock.manual_stamp().unwatched_seconds();
        let Some(at_last_run) = clock.previous().map(RunStamp::unwatched_seconds) else {
            self.unwatched_seconds = Some(now);
            return None;
        };
        let before = *self.unwatched_seconds.get_or_insert(at_last_run);
        if now.abs_diff(before) <= JITTER_SECONDS && clock.gap_since().is_none() {
            return None;
        }
        self.unwatched_seconds = Some(now);
        Some(Duration::from_secs(now.saturating_sub(before)))
    }
}
