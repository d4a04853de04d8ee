//! Stands in when there is no config, and no trackt to fall back on. No config can ask for it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::contract::{Attempt, Finding, Probe, Source};
use crate::alert::{Memo, Record, Remembered};
use crate::base::verdict::{Reading, Reasons};

const COMPLAINT: &str = "trackt was not found on PATH or in ~/trackt-watch, and there is no \
     config. Add a check, such as: trackt-health add disk --disk ~";

#[derive(Debug)]
struct NothingToWatch;

/// Whether there ever was a trackt to watch. One that has gone missing must stay a fault.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Trackt {
    /// A memo outlasts the readings of a real trackt, so this holds only while the check's reasons
    /// are still the ones that it was stored with.
    NeverFound {
        reasons: Reasons,
    },
    Lost,
}

impl Remembered for Trackt {
    const TAG: &str = "trackt";
}

pub fn to_watch() -> Source {
    Source { probe: Arc::new(NothingToWatch), keys: serde_json::json!({}) }
}

pub fn is(source: &Source) -> bool {
    source.probe_as::<NothingToWatch>().is_some()
}

/// Whether a check with this past never had a trackt to watch.
pub fn was_always_so(past: Option<&Record>) -> bool {
    past.is_none_or(|record| match record.memo().and_then(Memo::read) {
        Some(Trackt::NeverFound { reasons }) => record.reasons().iter().eq(reasons.iter()),
        Some(Trackt::Lost) | None => false,
    })
}

impl Probe for NothingToWatch {
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let reading = Reading::unparseable(COMPLAINT);
        let trackt = if was_always_so(attempt.record.as_ref()) {
            Trackt::NeverFound { reasons: reading.reasons.clone() }
        } else {
            Trackt::Lost
        };
        Finding::remembering(reading, &trackt)
    }
}
