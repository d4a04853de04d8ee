//! What the attention item should list, and whether it is in the slot.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::event::Event;
use super::mute::Mute;
use super::record::Record;
use super::state::State;
use crate::base::moment::Moment;
use crate::base::verdict::{Parts, Reasons, Verdict};

/// Lasts from the first escalated check to the last one's recovery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Escalation {
    pub since: Moment,
    /// What the item should list.
    pub checks: EscalatedChecks,
    /// The checks that our item listed when we last wrote it. `None` until we have.
    pub shown: Option<EscalatedChecks>,
    /// Checks that are no longer escalated, kept for the attention log.
    pub outcomes: BTreeMap<String, ResolvedCheck>,
    pub standing: ItemStatus,
    pub suppression_logged: bool,
}

pub type EscalatedChecks = BTreeMap<String, EscalatedCheck>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct EscalatedCheck {
    pub verdict: Verdict,
    pub flapping: bool,
    pub parts: Parts,
    pub since: Moment,
    pub reasons: Reasons,
}

impl EscalatedCheck {
    pub fn condition(&self) -> String {
        if self.flapping {
            format!("flapping ({} at worst)", self.verdict)
        } else {
            self.verdict.to_string()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ResolvedCheck {
    pub raised: EscalatedCheck,
    pub ending: Resolution,
    pub at: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Recovered,
    Acknowledged,
    Removed,
    /// Escalation was switched off, or trackt-health uninstalled.
    Withdrawn,
}

/// What has become of our item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    Waiting,
    Ours,
    Edited,
    Cleared(Moment),
}

// Which checks the attention item should list.

/// Updates the escalation from the checks' records, and opens or closes it. `holds_slot` says that
/// we have a claim on the slot: after a crash, the item may be there although the state does not
/// say so.
pub fn sync(state: &mut State, enabled: bool, holds_slot: bool, now: Moment) -> Option<Event> {
    let belongs = |name, record: &Record| {
        enabled && record.is_escalated() && !Mute::of(state, name, now).leaves_item()
    };
    let listed = state.checks.iter().filter(|(name, record)| belongs(name, record));
    let earlier = |name| state.escalation.as_ref()?.checks.get(name);
    let wanted: EscalatedChecks =
        listed.map(|(name, record)| (name.clone(), raised(record, earlier(name)))).collect();
    if wanted.is_empty() && state.escalation.is_none() {
        return None;
    }
    let mut escalation = state.escalation.take().unwrap_or(Escalation {
        since: now,
        checks: EscalatedChecks::new(),
        shown: None,
        outcomes: Default::default(),
        standing: ItemStatus::Waiting,
        suppression_logged: false,
    });
    for (name, raised) in std::mem::replace(&mut escalation.checks, wanted) {
        if !escalation.checks.contains_key(&name) {
            escalation.shown.as_mut().and_then(|shown| shown.remove(&name));
            let ending = ending(state.checks.get(&name));
            escalation.outcomes.insert(name, ResolvedCheck { raised, ending, at: now });
        }
    }
    if escalation.checks.is_empty() {
        return (holds_slot || escalation.shown.is_some()).then_some(Event::Resolved(escalation));
    }
    state.escalation = Some(escalation);
    None
}

/// Whether a check has a higher rank or one more failed part than the item showed, or is new.
pub fn has_worsened(escalation: &Escalation) -> bool {
    escalation.checks.iter().any(|(name, now)| {
        let then = escalation.shown.as_ref().and_then(|shown| shown.get(name));
        then.is_none_or(|then| {
            now.verdict.rank() > then.verdict.rank() || now.parts.is_worse_than(&then.parts)
        })
    })
}

fn raised(record: &Record, earlier: Option<&EscalatedCheck>) -> EscalatedCheck {
    let flapping = record.is_flapping();
    // A check that keeps changing is listed with its worst verdict and the reasons for that, or
    // each change would rewrite the item.
    let shown = if flapping || record.has_frequent_transitions() {
        record.trouble()
    } else {
        record.confirmed()
    };
    let is_better_now = !shown.is_same_as(record.confirmed());
    // A part that is muted at its source must not bring a cleared item back.
    let shown = Some(shown.audible()).filter(|it| it.verdict.is_bad()).unwrap_or(shown.clone());
    let earlier = earlier.filter(|earlier| is_better_now && earlier.verdict == shown.verdict);
    EscalatedCheck {
        verdict: shown.verdict,
        flapping,
        parts: shown.parts,
        since: record.whole_outage().map_or(record.since(), |outage| outage.start),
        reasons: earlier.map_or_else(|| record.cause(), |earlier| earlier.reasons.clone()),
    }
}

fn ending(record: Option<&Record>) -> Resolution {
    match record {
        None => Resolution::Removed,
        Some(record) if !record.in_trouble() => Resolution::Recovered,
        Some(record) if record.is_acked() || record.is_muted_at_source() => {
            Resolution::Acknowledged
        }
        Some(_) => Resolution::Withdrawn,
    }
}
