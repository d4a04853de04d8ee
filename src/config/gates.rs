//! Gates: the checks that `after` names, and what their `enabled` and `pause` mean for others.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Check;
use crate::base::keys::ConfigError;
use crate::base::names;
use crate::base::time_window::Windows;

/// Where each check's `after` is written, for an error.
pub type GateSpans = BTreeMap<String, Range<usize>>;

/// Every `after` must name a check, and none may lead back to itself.
pub fn validate(checks: &[Check], spans: &GateSpans) -> Result<(), ConfigError> {
    let refuse = |check: &Check, cause: String| {
        Err(ConfigError::new(spans.get(&check.name).cloned(), cause))
    };
    let all_names = || checks.iter().map(|check| &check.name);
    let mut waiting: Vec<_> = checks.iter().filter(|check| !check.after.is_empty()).collect();
    for check in &waiting {
        if let Some(gate) = check.after.iter().find(|&gate| all_names().all(|name| name != gate)) {
            let name = &check.name;
            let suggestion = names::suggestion(gate, all_names().filter(|&other| other != name));
            let cause = format!("names `{gate}`, and there is no such check{suggestion}");
            return refuse(check, format!("`checks.{name}.after` {cause}"));
        }
    }
    while let Some(&first) = waiting.first() {
        let names: Vec<&str> = waiting.iter().map(|check| check.name.as_str()).collect();
        waiting.retain(|check| check.after.iter().any(|gate| names.contains(&gate.as_str())));
        if waiting.len() == names.len() {
            let names = names.join(", ");
            return refuse(
                first,
                format!("`after` makes a cycle, so these could never start: {names}"),
            );
        }
    }
    Ok(())
}

/// Returns the checks that run, and those that are switched off. Only one that runs is a gate,
/// because switching off one check must not silence another.
pub fn settle(checks: Vec<Check>) -> (Vec<Check>, Vec<Check>) {
    let (mut on, off): (Vec<_>, Vec<_>) = checks.into_iter().partition(|check| check.enabled);
    let running: Vec<String> = on.iter().map(|check| check.name.clone()).collect();
    for check in &mut on {
        check.after.retain(|gate| running.contains(gate));
    }
    share_pauses(&mut on);
    (on, off)
}

/// A check cannot run while its gate is paused, so it is paused too, and not reported as skipped.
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
