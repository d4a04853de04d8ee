//! The order in which checks start: each joins the queue once all its gates have been observed.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use crate::alert::observation::{Observation, Observations};
use crate::config::Check;

pub(super) struct Queue<'a> {
    pub observations: Observations,
    /// Each with the time at which its last gate answered.
    pub ready: VecDeque<(&'a Check, Instant)>,
    /// For each gate, the checks that wait for it.
    behind: BTreeMap<&'a str, Vec<&'a Check>>,
    unanswered_gates: BTreeMap<&'a str, usize>,
}

impl<'a> Queue<'a> {
    pub fn new(checks: &'a [Check]) -> Self {
        let mut behind: BTreeMap<&str, Vec<&Check>> = BTreeMap::new();
        for check in checks {
            for gate in &check.after {
                behind.entry(gate).or_default().push(check);
            }
        }
        let now = Instant::now();
        let mut ungated: Vec<_> = checks.iter().filter(|check| check.after.is_empty()).collect();
        // These must be over before the commands that they could find have started.
        ungated.sort_by_key(|check| !check.source.probe.may_find_other_checks());
        Self {
            observations: Observations::new(),
            ready: ungated.into_iter().map(|check| (check, now)).collect(),
            behind,
            unanswered_gates: checks.iter().map(|c| (c.name.as_str(), c.after.len())).collect(),
        }
    }

    pub fn record(&mut self, name: &str, observation: Observation) {
        log::debug!("check {name}: {observation}");
        self.observations.insert(name.to_owned(), observation);
        let now = Instant::now();
        for check in self.behind.remove(name).unwrap_or_default() {
            let unanswered = self.unanswered_gates.entry(&check.name).or_default();
            *unanswered = unanswered.saturating_sub(1);
            if *unanswered == 0 {
                self.ready.push_back((check, now));
            }
        }
    }
}
