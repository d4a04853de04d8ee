//! A job that no config declares is a check all the same, from its first call on.

use anyhow::{Context, bail, ensure};

use super::checks::{self, MOST_CHECKS};
use super::{Check, Config, is_own_check};
use crate::job::{Limits, store};
use crate::probe::{job, nothing};
use crate::state::{self, folder::Folder};

/// The jobs that have a record.
pub fn known(folder: &Folder) -> anyhow::Result<Vec<String>> {
    let mut names = store::names(folder).context("cannot tell which jobs are known")?;
    names.retain(|name| ensure_fit(name).is_ok());
    Ok(names)
}

/// A check that the config has under the same name stays as it is.
pub(super) fn add(config: &mut Config, known: &[String]) {
    if known.is_empty() {
        return;
    }
    // Now there is something to watch. But a trackt that has gone missing stays a fault.
    config.checks.retain(|check| {
        let was_always_so =
            |state: state::State| nothing::was_always_so(state.checks.get(&check.name));
        !(nothing::is(&check.source) && state::peek(&config.state_folder).is_ok_and(was_always_so))
    });
    for name in known {
        if config.check(name).or(config.switched_off(name)).is_none() {
            config.checks.push(Check::built_in(name, job::undeclared(), config.policy));
        }
    }
}

/// Jobs that were known first can take a config past the limit. They are still watched.
pub(super) fn excess(config: &Config) -> Option<String> {
    let is_job = |check: &Check| job::declared_limits(&check.source).is_some();
    (config.checks.len() > MOST_CHECKS && config.checks.iter().any(is_job)).then(|| {
        format!("with the jobs, there are more than {MOST_CHECKS} checks: remove some of them")
    })
}

/// Fails if the name is another kind of check's.
pub(super) fn declared(config: &Config, name: &str) -> anyhow::Result<Limits> {
    let check = config.check(name).or(config.switched_off(name));
    let limits = check.and_then(|check| job::declared_limits(&check.source)).cloned();
    limits.with_context(|| {
        format!("`{name}` is another kind of check: give the job a name of its own")
    })
}

pub(super) fn ensure_fit(name: &str) -> anyhow::Result<()> {
    if let Some(fault) = checks::fault_of_name(name) {
        bail!("a job {fault}");
    }
    ensure!(!is_own_check(name), "trackt-health uses the name `{name}` for its own faults");
    Ok(())
}
