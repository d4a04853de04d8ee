//! Names that a script has reported OK and left behind, as when each task has a name of its own.
//! Nothing watches them, so they must not pile up to the limit of checks.

use std::time::Duration;

use crate::base::debug::OrLog;
use crate::base::moment::{DAY, Moment};
use crate::config::checks::MOST_CHECKS;
use crate::config::{Check, Config};
use crate::probe::job::{self, JobRecord, stored};
use crate::sys::clock;

const KEPT_FOR: Duration = DAY.saturating_mul(7);

/// Forgets the spare names that have had no call for a week, and more of the oldest while there are
/// too many checks. Returns whether it forgot any, so that `config` is out of date. It must be
/// complete: a name that seems spare could otherwise be declared, or a gate.
pub fn forget_spare(config: &Config) -> bool {
    let now = clock::now();
    let all = || config.checks.iter().chain(&config.switched_off);
    let is_gate = |name: &String| all().any(|check| check.after.contains(name));
    let dated = |check: &Check| {
        let record = stored::read(&config.state_folder, &check.name).ok()??;
        Some((spare_since(&record)?, check.name.clone()))
    };
    let undeclared = all().filter(|check| job::is_undeclared(&check.source));
    let mut spare: Vec<_> = undeclared.filter(|it| !is_gate(&it.name)).filter_map(dated).collect();
    spare.sort();

    let mut left = config.checks.len();
    for (since, name) in spare {
        // The last check stays, since a host with nothing to watch raises an alarm.
        if left == 1 || (left <= MOST_CHECKS && now.since(since) < KEPT_FOR) {
            break;
        }
        let is_unchanged = |record: Option<&JobRecord>| record.and_then(spare_since) == Some(since);
        let forgotten = stored::forget_if(&config.state_folder, &name, is_unchanged);
        if forgotten.or_log("forget a spare name") == Some(true) {
            log::debug!("job {name}: forgotten: it only reported, and has been OK since {since}");
            left -= 1;
        }
    }
    left < config.checks.len()
}

/// Its last call, if only `report` has used the name, it is OK, and it has no limit.
fn spare_since(record: &JobRecord) -> Option<Moment> {
    let is_ok = record.failures.is_empty() && record.refused_flags.is_empty();
    record
        .succeeded()
        .filter(|_| is_ok && !record.was_wrapped && record.flags.max_age.value().is_none())
}
