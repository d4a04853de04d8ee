//! All that a person needs to act on one check.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};

use super::history::{self, Incident};
use crate::base::debug::OrLog;
use crate::base::moment::{DAY, Moment, Zone};
use crate::base::names::{self, NoSuchCheck};
use crate::base::redact;
use crate::base::verdict::Reasons;
use crate::config::{Check, Definition, Setup};
use crate::probe::job::{JobRecord, PastRun, declared_limits, stored};
use crate::run::overview::{self, CheckStatus};
use crate::store::outputs;

const LAST_INCIDENTS: usize = 5;
const INCIDENTS_WITHIN: Duration = DAY.saturating_mul(365);

#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub status: CheckStatus,
    /// Why the stored verdict is too old to trust, if it is.
    pub stale: Option<String>,
    pub note: Option<String>,
    /// `FILE:LINE`. It is empty for a check that no file has.
    pub defined_in: Vec<String>,
    pub keys: Map<String, Value>,
    /// Oldest first.
    pub incidents: Vec<Incident>,
    /// A job's last runs and reports, oldest first.
    pub runs: Vec<PastRun>,
    /// A job's next time by its `schedule`.
    pub next_run: Option<Moment>,
    pub output: Option<String>,
    pub output_file: Option<PathBuf>,
}

pub fn gather(setup: &Setup, name: &str, now: Moment) -> Result<Shown, NoSuchCheck> {
    let (folder, config) = (&*setup.folder, setup.config());
    let mut overview = overview::gather(folder, config, &[name.to_owned()], now)?;
    // `show` is of one check, so it takes no pattern.
    names::select(&[name], overview.checks.iter().map(|check| &check.name))?;
    let mut status = overview.checks.remove(0);
    let check = config.check_on_or_off(name);
    let Definition { places, mut keys } =
        check.map(|check| Definition::of(check, setup)).unwrap_or_default();
    keys.remove("note");

    // Hide secrets again: a reason may have been stored before the config had that secret.
    let hide = |reasons: &Reasons| Reasons::new(reasons.iter());
    status.reasons = hide(&status.reasons);
    if let Some(pending) = &mut status.pending {
        pending.reasons = hide(&pending.reasons);
    }
    // A history that cannot be read must not keep the rest from a person.
    let history = history::gather(folder, config, INCIDENTS_WITHIN, now);
    let mut incidents =
        history.or_log("read the history").map(|history| history.incidents).unwrap_or_default();
    incidents.retain(|incident| incident.check == name);
    incidents.drain(..incidents.len().saturating_sub(LAST_INCIDENTS));
    for incident in &mut incidents {
        incident.cause = redact::line(&incident.cause);
    }
    let (job, next_run) = check.and_then(|check| job_of(check, setup, now)).unwrap_or_default();
    let kept = outputs::read(folder, name);
    // A failure that `allow_failures` covers gave no bad reading, so only the job's record has it.
    let of_job = job.failures.last().map(|it| &it.outcome.output).filter(|it| !it.is_empty());
    let output = of_job.or(kept.as_ref());
    Ok(Shown {
        status,
        stale: overview::staleness(overview.last_run, config, now),
        note: check.and_then(|check| check.note.clone()),
        defined_in: places,
        keys: redact::shown_keys(&keys),
        incidents,
        runs: job.history.runs.clone(),
        next_run,
        output_file: (kept.is_some() && kept.as_ref() == output)
            .then(|| outputs::file(folder, name)),
        output: output.map(|output| redact::lines(output.as_str())),
    })
}

/// The record and the next scheduled time, if the check is a job.
fn job_of(check: &Check, setup: &Setup, now: Moment) -> Option<(JobRecord, Option<Moment>)> {
    let declared = declared_limits(&check.source)?;
    let record = stored::read_current(&setup.folder, &check.name).or_log("read the job's record");
    let record = record.flatten().unwrap_or_default();
    let limits = declared.or(&record.flags);
    Some((record, limits.schedule.value().and_then(|schedule| schedule.after(now, Zone::HOST))))
}
