//! Stands in when there is no config, and no trackt to fall back on. No config can ask for it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Finding};
use super::kind::Probe;
use super::source::Source;
use crate::state::{Memo, Record, Remembered};
use crate::verdict::Reading;

const COMPLAINT: &str = "trackt was not found on PATH or in ~/trackt-watch, and there is no \
     config. Add a check, such as: trackt-health add disk --disk ~";

#[derive(Debug)]
struct NothingToWatch;

/// There was a trackt once.
#[derive(Serialize, Deserialize)]
struct Lost {}

impl Remembered for Lost {
    const TAG: &str = "lost";
}

pub fn to_watch() -> Source {
    Source { probe: Arc::new(NothingToWatch), keys: serde_json::json!({}) }
}

pub fn is(source: &Source) -> bool {
    source.probe_as::<NothingToWatch>().is_some()
}

/// Whether a check with this past never had a trackt to watch.
pub fn was_always_so(past: Option<&Record>) -> bool {
    past.is_none_or(|record| {
        record.reasons().iter().eq([COMPLAINT])
            && record.memo().and_then(Memo::read::<Lost>).is_none()
    })
}

impl Probe for NothingToWatch {
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let reading = Reading::unparseable(COMPLAINT);
        if was_always_so(attempt.record.as_ref()) {
            return Ok(reading.into());
        }
        Finding::remembering(reading, &Lost {})
    }
}
