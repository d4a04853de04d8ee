//! `add` puts a check of a public host after the `online` check, so that being offline is not an
//! outage of each.

use std::time::{Duration, Instant};

use toml_edit::{Array, Table, value};

use crate::config::{Check, Config};
use crate::probe::Online;
use crate::sys::net;

const AFTER: &str = "after";
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(5);

/// What became of a new check that needs the internet.
pub enum OnlineGate {
    /// It was put after the check of this name.
    Added(String),
    /// The config has no `online` check.
    Missing,
}

/// `None` if the check needs no internet, or has gates of its own.
pub(super) fn put_after(config: &Config, check: &Check, keys: &mut Table) -> Option<OnlineGate> {
    let host = check.source.probe.host().filter(|_| !keys.contains_key(AFTER))?;
    if !net::is_on_the_internet(&host, Instant::now() + LOOKUP_TIMEOUT) {
        return None;
    }
    let mut gates = config.checks.iter().filter(|it| it.source.probe_as::<Online>().is_some());
    let Some(gate) = gates.next() else { return Some(OnlineGate::Missing) };
    // A check that is being replaced may itself be a gate of the `online` check.
    if gate.after.contains(&check.name) {
        return None;
    }
    keys[AFTER] = value(Array::from_iter([&gate.name]));
    Some(OnlineGate::Added(gate.name.clone()))
}
