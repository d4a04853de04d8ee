//! Incidents, uptime and a strip for each check, replayed from the stored changes.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::config::Config;
use crate::moment::Moment;
use crate::os;
use crate::state::folder::Folder;
use crate::state::history::{self, Change, Entry};
use crate::state::{self, LastRun};
use crate::verdict::Verdict;

pub const STRIP_CELLS: u32 = 48;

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

pub fn gather(
    folder: &Folder,
    config: &Config,
    length: Duration,
    now: Moment,
) -> anyhow::Result<History> {
    let state = state::peek(folder).unwrap_or_default();
    let mut replay = Replay {
        period: Period { from: now.minus(length), to: now },
        timelines: BTreeMap::new(),
        incidents: Vec::new(),
    };
    let entries = history::read(folder, &state)?;
    let last_run = LastRun::read(folder).latest(&state).map_or(now, |run| run.at);

    // Rotation may have taken a check's first entries. What it was then shows in its next entry,
    // or else in the state.
    let oldest = entries.first().map_or(last_run, |entry| entry.at);
    let by_entry = entries.iter().filter_map(|entry| entry.change.check_and_earlier_verdict());
    let by_state = state
        .checks
        .iter()
        .map(|(name, record)| (name.as_str(), record.skipped.is_none().then_some(record.verdict)));
    for (name, verdict) in by_entry.chain(by_state) {
        replay
            .timelines
            .entry(name.to_owned())
            .or_insert_with(|| Timeline::starting(oldest, verdict));
    }
    entries.iter().for_each(|entry| replay.take(entry));
    Ok(replay.finish(if now.since(last_run) <= config.stale_after { now } else { last_run }))
}

#[derive(Clone, Copy)]
struct Period {
    from: Moment,
    to: Moment,
}

struct Replay {
    period: Period,
    timelines: BTreeMap<String, Timeline>,
    incidents: Vec<Incident>,
}

struct Timeline {
    /// Time up to here has been counted.
    cursor: Moment,
    verdict: Option<Verdict>,
    /// Where its present incident is in the list.
    open: Option<usize>,
    bad: Duration,
    /// For each part of the strip, its worst verdict and how much of it was observed.
    cells: Vec<(Verdict, Duration)>,
}

impl Replay {
    fn take(&mut self, Entry { at, change, .. }: &Entry) {
        let (check, to) = match change {
            Change::Gap { since } => {
                for timeline in self.timelines.values_mut() {
                    timeline.count_until(*since, self.period);
                    timeline.cursor = timeline.cursor.max(*at);
                }
                return;
            }
            Change::Verdict { check, to, .. } => (check, Some(*to)),
            Change::Skipped { check, .. } | Change::Removed { check, .. } => (check, None),
        };
        let Some(timeline) = self.timelines.get_mut(check) else { return };
        timeline.count_until(*at, self.period);
        timeline.verdict = to;
        match change {
            Change::Verdict { to, cause, .. } if to.is_bad() => {
                let new = || Incident {
                    check: check.clone(),
                    verdict: *to,
                    start: *at,
                    end: None,
                    seconds: 0,
                    cause: cause.clone(),
                };
                let index = *timeline.open.get_or_insert_with(|| {
                    self.incidents.push(new());
                    self.incidents.len() - 1
                });
                let incident = &mut self.incidents[index];
                if *to > incident.verdict {
                    (incident.verdict, incident.cause) = (*to, cause.clone());
                }
            }
            Change::Skipped { .. } => {}
            _ => {
                if let Some(index) = timeline.open.take() {
                    self.incidents[index].end = Some(*at);
                }
            }
        }
    }

    fn finish(self, observed_until: Moment) -> History {
        let Period { from, to } = self.period;
        let mut checks = Vec::new();
        for (name, mut timeline) in self.timelines {
            timeline.count_until(observed_until, self.period);
            let is_current = timeline.verdict.is_some();
            checks.extend(
                Some(timeline.summary(name, self.period))
                    .filter(|check| is_current || check.uptime_percent.is_some()),
            );
        }
        let mut incidents = self.incidents;
        incidents.retain(|incident| incident.end.is_none_or(|end| end > from));
        for incident in &mut incidents {
            incident.seconds =
                rounded(incident.end.unwrap_or(observed_until).since(incident.start));
        }
        History { host: os::hostname(), from, to, checks, incidents }
    }
}

impl Timeline {
    fn starting(cursor: Moment, verdict: Option<Verdict>) -> Self {
        Self {
            cursor,
            verdict,
            open: None,
            bad: Duration::ZERO,
            cells: vec![Default::default(); STRIP_CELLS as usize],
        }
    }

    fn count_until(&mut self, until: Moment, period: Period) {
        let (start, end) =
            (self.cursor.since(period.from), until.min(period.to).since(period.from));
        self.cursor = self.cursor.max(until);
        let Some(verdict) = self.verdict.filter(|_| start < end) else { return };
        if verdict.is_bad() {
            self.bad += end - start;
        }
        for (index, (worst, observed)) in (0..).zip(&mut self.cells) {
            let overlap =
                end.min(period.edge(index + 1)).saturating_sub(start.max(period.edge(index)));
            if !overlap.is_zero() {
                (*worst, *observed) = (verdict.max(*worst), *observed + overlap);
            }
        }
    }

    fn summary(self, name: String, period: Period) -> CheckHistory {
        let observed: Duration = self.cells.iter().map(|&(_, observed)| observed).sum();
        let ok = observed.saturating_sub(self.bad);
        // Any trouble shows. OK shows only for a part that was mostly observed.
        let cell = |(worst, observed): (Verdict, Duration)| {
            (worst.is_bad() || 2 * observed >= period.edge(1)).then_some(worst)
        };
        CheckHistory {
            name,
            uptime_percent: (!observed.is_zero()).then(|| 100.0 * ok.div_duration_f64(observed)),
            ok_seconds: rounded(ok),
            bad_seconds: rounded(self.bad),
            unobserved_seconds: rounded(period.edge(STRIP_CELLS).saturating_sub(observed)),
            strip: self.cells.into_iter().map(cell).collect(),
        }
    }
}

impl Period {
    /// How far into the period a part of the strip starts.
    fn edge(self, cell: u32) -> Duration {
        self.to.since(self.from) * cell / STRIP_CELLS
    }
}

fn rounded(length: Duration) -> u64 {
    length.as_secs_f64().round() as u64
}
