//! Stands in when there is no config, and no trackt to fall back on. No config can ask for it.

use std::sync::Arc;

use anyhow::bail;

use super::attempt::{Attempt, Finding};
use super::kind::Probe;
use super::source::Source;

#[derive(Debug)]
struct NothingToWatch;

pub fn to_watch() -> Source {
    Source { probe: Arc::new(NothingToWatch), keys: serde_json::json!({}) }
}

impl Probe for NothingToWatch {
    fn look(&self, _: &Attempt) -> anyhow::Result<Finding> {
        bail!(
            "trackt was not found on PATH or in ~/trackt-watch, and there is no config. \
             Add a check, such as: trackt-health add disk --disk ~"
        )
    }
}
