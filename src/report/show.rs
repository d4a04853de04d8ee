//! All that a person needs to act on one check.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};

use super::history::{self, Incident};
use super::overview::{self, CheckStatus};
use crate::config::{Definition, Setup};
use crate::debug::OrLog;
use crate::moment::{DAY, Moment};
use crate::names::{self, NoSuchCheck};
use crate::redact;
use crate::state::outputs;
use crate::verdict::Reasons;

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
    let output = outputs::read(folder, name).map(|output| output.to_string());
    Ok(Shown {
        status,
        stale: overview::staleness(overview.last_run, config, now),
        note: check.and_then(|check| check.note.clone()),
        defined_in: places,
        keys: redact::shown_keys(&keys),
        incidents,
        output_file: output.is_some().then(|| outputs::file(folder, name)),
        output,
    })
}
