//! A run that changes nothing.

use serde::{Deserialize, Serialize};

use super::checks::Selection;
use super::label::Label;
use super::manual::{Checked, Outcome};
use super::observed::observe;
use crate::alert::observation::{Observation, Past};
use crate::alert::state::{LogFile, State};
use crate::config::Setup;
use crate::notify::Channel;
use crate::notify::attention::{AttentionFile, Step};
use crate::store;

/// What a run would see and do.
#[derive(Serialize, Deserialize)]
pub struct DryRun {
    pub outcomes: Vec<(String, Outcome)>,
    /// The lines that `alerts.log` would get.
    pub lines: Vec<String>,
    /// Each channel that would be notified, with the title of its message.
    pub titles: Vec<(String, String)>,
    pub step: Step,
    pub config_fault: Option<String>,
}

/// Observes and decides as a run does, but takes no lock, and writes and sends nothing.
pub fn dry_run(setup: &Setup) -> DryRun {
    let folder = &*setup.folder;
    let observed = observe(setup.loaded().clone(), &Selection::Due, Past::read(folder));
    let (config, now) = (&observed.loaded.config, observed.at);
    let mut state = store::peek(folder).unwrap_or_default();
    let mut slot = AttentionFile::new(&config.attention, folder, now);
    let (_, mut events) = observed.decide(&mut state, folder, &slot);
    let (step, of_slot) = slot.plan(&mut state).unwrap_or((Step::Rest, None));
    events.extend(of_slot);

    let mut outcomes = Checked::from(&observed.observations).outcomes;
    for (name, outcome) in &mut outcomes {
        if matches!(observed.observations.get(name), Some(Observation::NotDue)) {
            *outcome = not_due(name, &state);
        }
    }
    let entries = events.iter().map(|event| event.entry(now));
    let lines = entries.filter(|(file, _)| *file == LogFile::AlertsLog).map(|(_, line)| line);
    let due = config.channels.iter().filter(|channel| observed.due(&state, channel).is_some());
    let title = |channel: &Channel| {
        let (_, message) = observed.compose(&state, channel)?;
        Some((channel.id.to_string(), message.title))
    };
    DryRun {
        outcomes,
        lines: lines.collect(),
        titles: due.filter_map(title).collect(),
        step,
        config_fault: observed.loaded.fault.clone(),
    }
}

fn not_due(name: &str, state: &State) -> Outcome {
    let verdict = state.checks.get(name).map(|record| record.verdict()).unwrap_or_default();
    let why = "not due yet, so its last verdict stands".to_owned();
    Outcome::NotRun { label: Label::Verdict(verdict), why }
}
