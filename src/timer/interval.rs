//! How often the timer fires. The default of `stale_after` follows that, since a longer gap between two
//! runs counts as sleep.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use super::{TIMER, Timer};
use crate::alert::LastRun;
use crate::base::debug::OrLog;
use crate::base::moment::Moment;
use crate::config::{Setup, TimerSettings};
use crate::sys::clock;
use crate::sys::systemd::output_of;

/// Brings `setup` and the stored record in line with the timer, in a run of its service. Asking takes
/// a process, so that is done only if this run has not come when the record says.
pub fn follow(setup: &mut Setup) {
    let gap = LastRun::read(&setup.folder).run.map(|run| clock::now().apart(run.at));
    if let (Some(gap), Some(interval)) = (gap, setup.timer_interval)
        && gap.abs_diff(interval) <= interval / 4
    {
        return;
    }
    let Some(timer) = Timer::find(&setup.env) else { return };
    if let Some(interval) = of(&timer).or_log("ask for the timer's interval") {
        setup.timer_interval = interval;
        TimerSettings::record_interval(&setup.env.home, interval).or_log("record the interval");
    }
}

/// `None` if no trigger of the timer repeats.
pub(super) fn of(timer: &Timer) -> anyhow::Result<Option<Duration>> {
    let properties = "--property=TimersMonotonic,TimersCalendar,RandomizedDelayUSec";
    let listing = timer.systemctl.run(&["show", properties, TIMER])?;
    let Triggers { mut intervals, calendars, delay } = Triggers::read(&listing);
    if !calendars.is_empty() {
        let mut analyze = Command::new("systemd-analyze");
        analyze.env("TZ", "UTC").args(["calendar", "--iterations=25"]).args(calendars);
        intervals.extend(usual_gap(&output_of(&mut analyze)?));
    }
    Ok(intervals.into_iter().min().map(|interval| interval + delay))
}

#[derive(Default)]
struct Triggers<'a> {
    intervals: Vec<Duration>,
    calendars: Vec<&'a str>,
    /// The most that is added at random.
    delay: Duration,
}

impl<'a> Triggers<'a> {
    /// A trigger's line is such as `TimersMonotonic={ OnUnitActiveUSec=5min ; next_elapse=0 }`.
    fn read(listing: &'a str) -> Self {
        let mut triggers = Self::default();
        for line in listing.lines() {
            let setting = line.split_once("{ ").map_or(line, |(_, trigger)| trigger);
            let setting = setting.split_once(" ; ").map_or(setting, |(setting, _)| setting);
            let Some((key, value)) = setting.split_once('=') else { continue };
            let length = humantime::parse_duration(value).ok();
            match key {
                "OnUnitActiveUSec" | "OnUnitInactiveUSec" => triggers.intervals.extend(length),
                "OnCalendar" => triggers.calendars.push(value),
                "RandomizedDelayUSec" => triggers.delay = length.unwrap_or_default(),
                _ => {}
            }
        }
        triggers
    }
}

/// The median gap between the times that `systemd-analyze calendar` lists. A calendar that leaves out
/// the nights should not make a day's silence look normal.
fn usual_gap(listing: &str) -> Option<Duration> {
    let mut times = BTreeSet::new();
    for line in listing.lines() {
        if let [.., date, time, "UTC"] = Vec::from_iter(line.split_whitespace())[..] {
            times.extend(Moment::try_from(format!("{date}T{time}Z")));
        }
    }
    let next_times = times.iter().skip(1);
    let mut gaps: Vec<Duration> =
        next_times.zip(&times).map(|(next, time)| next.since(*time)).collect();
    gaps.sort();
    gaps.get(gaps.len() / 2).copied()
}
