//! A thing that two checks watch is told once. A failed unit is seen by `unit = "*"`, and also by any
//! check that names it. The alert of the named check then inhibits the other, if it is at least as bad.

use std::collections::BTreeMap;

use super::id::AlertId;
use super::observation::{Observation, Observations};
use super::state::State;
use super::state::record::Alert;

/// Marks each alert that another stands for.
pub(super) fn update(state: &mut State, observations: &Observations) {
    let named = worst_named(state);
    for (check, record) in &mut state.checks {
        let was_read = matches!(observations.get(check), Some(Observation::Read { .. }));
        let is_fresh = was_read && !record.is_blind();
        for (_, alert) in record.alerts_mut() {
            let target = alert.target().filter(|target| !target.is_named && alert.in_trouble());
            match target.and_then(|target| named.get(&target.identity)) {
                Some(other) if other.rank >= rank(alert) => {
                    alert.set_inhibitor(Some(other.id.clone()))
                }
                // It takes a fresh failure. Otherwise `check` of the named check, after a repair,
                // would have this one sent just before it is seen to recover too.
                _ if is_fresh && alert.latest().is_bad() => alert.set_inhibitor(None),
                _ => {}
            }
        }
    }
}

struct Inhibitor {
    id: AlertId,
    rank: u8,
}

/// By the identity of the target.
fn worst_named(state: &State) -> BTreeMap<String, Inhibitor> {
    let mut worst: BTreeMap<String, Inhibitor> = BTreeMap::new();
    for (id, alert) in state.firing() {
        if let Some(target) = alert.target().filter(|target| target.is_named)
            && worst.get(&target.identity).is_none_or(|earlier| rank(alert) > earlier.rank)
        {
            worst.insert(target.identity.clone(), Inhibitor { id, rank: rank(alert) });
        }
    }
    worst
}

fn rank(alert: &Alert) -> u8 {
    alert.present().verdict.rank()
}
