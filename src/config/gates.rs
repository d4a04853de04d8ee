//! What `enabled` and `pause` mean for the checks behind a gate.

use std::collections::BTreeMap;

use super::Check;
use crate::time_window::Windows;

/// Parts the checks that run from those that are switched off. One that is off gates nothing,
/// because to switch off one check must not silence another.
pub fn settle(checks: Vec<Check>) -> (Vec<Check>, Vec<Check>) {
    let (mut on, off): (Vec<_>, Vec<_>) = checks.into_iter().partition(|check| check.enabled);
    for check in &mut on {
        check.after.retain(|gate| off.iter().all(|other| other.name != *gate));
    }
    share_pauses(&mut on);
    (on, off)
}

/// A check cannot run while its gate is paused, and that is as planned as the gate's own pause.
fn share_pauses(checks: &mut [Check]) {
    let paused = checks.iter().filter(|check| check.pause != Windows::default());
    let mut grown: BTreeMap<String, Windows> =
        paused.map(|check| (check.name.clone(), check.pause.clone())).collect();
    while !grown.is_empty() {
        let gates = std::mem::take(&mut grown);
        for check in checks.iter_mut() {
            let before = check.pause.clone();
            for pause in check.after.iter().filter_map(|gate| gates.get(gate)) {
                check.pause.add(pause);
            }
            if check.pause != before {
                grown.insert(check.name.clone(), check.pause.clone());
            }
        }
    }
}
