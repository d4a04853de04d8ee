//! What the attention item should list, and how that stands with the slot.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::moment::Moment;
use crate::verdict::{Parts, Reasons, Verdict};

/// Lasts from the first escalated check to the last one's recovery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Escalation {
    pub since: Moment,
    /// What the item should list.
    pub checks: EscalatedChecks,
    /// Those of them that our item did list, once we have written one.
    pub shown: Option<EscalatedChecks>,
    /// Checks that have left, for the attention log.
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

/// How an escalation stands with the slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    Waiting,
    Ours,
    Edited,
    Cleared(Moment),
}
