//! Incidents, uptime and a strip for each check, replayed from the stored changes.

mod clock_steps;
mod coverage;
mod timeline;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use serde::Serialize;

use self::clock_steps::straighten;
use self::coverage::Coverage;
pub use self::coverage::STRIP_CELLS;
use self::timeline::Timeline;
use crate::alert::state::State;
use crate::base::moment::Moment;
use crate::base::names::{self, NoSuchCheck};
use crate::base::verdict::Verdict;
use crate::config::Config;
use crate::store::folder::Folder;
use crate::store::logs::{self, Change, Entry};
use crate::store::{self, LastRun};
use crate::sys;

#[derive(Serialize)]
pub struct History {
    pub host: String,
    pub from: Moment,
    pub to: Moment,
    pub checks: Vec<CheckHistory>,
    /// Oldest first.
    pub incidents: Vec<Incident>,
}

#[derive(Serialize)]
pub struct CheckHistory {
    pub name: String,
    /// The share of the observed time that was OK.
    pub uptime_percent: Option<f64>,
    pub ok_seconds: u64,
    pub bad_seconds: u64,
    pub unobserved_seconds: u64,
    /// For each equal part of the period, its worst verdict. `None` is unobserved.
    pub strip: Vec<Option<Verdict>>,
}

#[derive(Serialize)]
pub struct Incident {
    pub check: String,
    pub verdict: Verdict,
    pub start: Moment,
    /// `None` while it lasts.
    pub end: Option<Moment>,
    pub seconds: u64,
    pub cause: String,
}

impl History {
    /// Drops all but the named checks. With no names it drops nothing.
    pub fn keep_only(&mut self, typed: &[String], config: &Config) -> Result<(), NoSuchCheck> {
        // A check that has been removed still has a past.
        let past = self.checks.iter().map(|check| check.name.clone());
        let selected = names::select(typed, config.all_names().into_iter().chain(past))?;
        if !selected.is_empty() {
            self.checks.retain(|check| selected.contains(&check.name));
            self.incidents.retain(|incident| selected.contains(&incident.check));
        }
        Ok(())
    }
}

pub fn gather(
    folder: &Folder,
    config: &Config,
    length: Duration,
    now: Moment,
) -> anyhow::Result<History> {
    let state = store::peek(folder).unwrap_or_default();
    let entries = logs::read(folder, &state)?;
    let last_run = LastRun::read(folder).latest(&state).map_or(now, |run| run.at);
    let observed_until = if now.since(last_run) <= config.stale_after { now } else { last_run };
    Ok(replay(entries, &state, now.minus(length)..now, observed_until))
}

fn replay(
    mut entries: Vec<Entry>,
    state: &State,
    period: Range<Moment>,
    observed_until: Moment,
) -> History {
    straighten(&mut entries, period.end);
    let coverage = Coverage::new(period.clone(), &entries);

    // Rotation may have taken a check's first entries. What it was then shows in its next entry,
    // or else in the state.
    let oldest = entries.first().map_or(observed_until, |entry| entry.at);
    let by_entry = entries.iter().filter_map(|entry| {
        let (name, verdict) = entry.change.check_and_earlier_verdict()?;
        Some((name, if verdict.is_some() { oldest } else { entry.at }, verdict))
    });
    let by_state = state.checks.iter().map(|(name, record)| {
        (name.as_str(), oldest, (!record.is_unobserved()).then_some(record.verdict()))
    });
    let mut timelines = BTreeMap::new();
    for (name, start, verdict) in by_entry.chain(by_state) {
        timelines.entry(name).or_insert_with(|| Timeline::starting(start, verdict, &coverage));
    }
    for Entry { at, change, .. } in &entries {
        let (check, to) = match change {
            Change::Verdict { check, to, .. } => (check, Some(*to)),
            Change::Skipped { check, .. } | Change::Removed { check, .. } => (check, None),
            Change::Gap { .. } => continue,
        };
        timelines.entry(check).and_modify(|timeline| timeline.change(*at, to));
    }

    let checks = timelines.into_iter().filter_map(|(name, mut timeline)| {
        let is_current = timeline.has_verdict();
        timeline.change(observed_until, None);
        Some(summary(name, &timeline)).filter(|check| is_current || check.uptime_percent.is_some())
    });
    let mut incidents = incidents(&entries, observed_until);
    incidents.retain(|incident| incident.end.is_none_or(|end| end > period.start));
    let (from, to) = (period.start, period.end);
    History { host: sys::hostname(), from, to, checks: checks.collect(), incidents }
}

fn summary(name: &str, timeline: &Timeline<'_>) -> CheckHistory {
    let Timeline { ok, bad, .. } = *timeline;
    let observed = ok + bad;
    CheckHistory {
        name: name.to_owned(),
        uptime_percent: (!observed.is_zero()).then(|| 100.0 * ok.div_duration_f64(observed)),
        ok_seconds: rounded(ok),
        bad_seconds: rounded(bad),
        unobserved_seconds: rounded(timeline.unobserved()),
        strip: timeline.strip(),
    }
}

fn incidents(entries: &[Entry], observed_until: Moment) -> Vec<Incident> {
    let mut incidents: Vec<Incident> = Vec::new();
    let mut open: BTreeMap<&str, usize> = BTreeMap::new();
    for Entry { at, change, .. } in entries {
        match change {
            Change::Verdict { check, to, cause, .. } if to.is_bad() => {
                let index = *open.entry(check).or_insert_with(|| {
                    incidents.push(Incident {
                        check: check.clone(),
                        verdict: *to,
                        start: *at,
                        end: None,
                        seconds: rounded(observed_until.since(*at)),
                        cause: cause.clone(),
                    });
                    incidents.len() - 1
                });
                let incident = &mut incidents[index];
                if *to > incident.verdict {
                    (incident.verdict, incident.cause) = (*to, cause.clone());
                }
            }
            Change::Verdict { check, .. } | Change::Removed { check, .. } => {
                if let Some(index) = open.remove(check.as_str()) {
                    let incident = &mut incidents[index];
                    incident.end = Some(*at);
                    incident.seconds = rounded(at.since(incident.start));
                }
            }
            Change::Skipped { .. } | Change::Gap { .. } => {}
        }
    }
    incidents
}

fn rounded(length: Duration) -> u64 {
    length.as_secs_f64().round() as u64
}

#[cfg(test)]
mod tests;
