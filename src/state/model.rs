//! `state.json`, as `state-schema/state.schema.json` describes it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{ChannelId, Document, FaultId, Memo, Version};
use crate::moment::{DAY, MINUTE, Moment};
use crate::verdict::{Reasons, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub version: Version<1>,
    /// The last run that changed anything here. Later, quiet ones are in `last_run`.
    pub run: Option<RunStamp>,
    /// What was observed.
    pub checks: BTreeMap<String, Record>,
    /// What each channel has yet to accept.
    pub outboxes: BTreeMap<ChannelId, Outbox>,
    /// What each append-only file has yet to take.
    pub backlogs: BTreeMap<LogFile, Backlog>,
    /// Channels and files whose last attempt failed.
    pub faults: BTreeMap<FaultId, Fault>,
    pub snoozes: Vec<Snooze>,
    pub escalation: Option<Escalation>,
    /// Telling lines of our last item, by which we know an edited copy of it.
    pub item_marks: Vec<String>,
    pub last_toast: Option<ToastId>,
}

impl Document for State {}

impl State {
    pub fn alerting(&self) -> impl Iterator<Item = (&String, &Record)> {
        self.checks.iter().filter(|(_, record)| record.alert)
    }

    pub fn worst(&self) -> Verdict {
        self.alerting().map(|(_, record)| record.verdict).max().unwrap_or_default()
    }

    pub fn file_faults(&self) -> impl Iterator<Item = (&FaultId, &Fault)> {
        self.faults.iter().filter(|(id, _)| matches!(id, FaultId::File(_)))
    }

    /// Whether an edited item of ours still blocks the slot, with its outage over.
    pub fn has_leftover_item(&self) -> bool {
        self.escalation.is_none() && !self.item_marks.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunStamp {
    pub number: u64,
    pub at: Moment,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub verdict: Verdict,
    pub since: Moment,
    pub streak: u32,
    /// Empty while OK: those reasons change on quiet ticks, so they live in `last_run`.
    pub reasons: Reasons,
    pub parts: BTreeSet<String>,
    pub alert: bool,
    pub pending: Option<Pending>,
    pub skipped: Option<Skipped>,
    /// The present outage, or else the last one.
    pub outage: Option<Outage>,
    /// Run numbers of the latest transitions.
    pub transitions: Vec<u64>,
    pub flapping: Option<Flapping>,
    pub escalated: bool,
    /// The verdict that someone acknowledged.
    pub acked: Option<Verdict>,
    /// When the channels were last given news of this check.
    pub announced: Option<Moment>,
    pub memo: Option<Memo>,
}

impl Record {
    /// The verdict that people should act on: a flapping check is as bad as its worst.
    pub fn severity(&self) -> Verdict {
        self.flapping.as_ref().map_or(self.verdict, |flapping| flapping.worst)
    }

    pub fn in_trouble(&self) -> bool {
        self.severity().is_bad()
    }

    /// When the present trouble began.
    pub fn trouble_since(&self) -> Moment {
        let outage = self.outage.as_ref().map_or(self.since, |outage| outage.start);
        self.flapping.as_ref().map_or(outage, |flapping| flapping.since)
    }

    /// What was last said while bad.
    pub fn cause(&self) -> Reasons {
        match &self.outage {
            Some(outage) if !self.verdict.is_bad() => outage.cause.clone(),
            _ => self.reasons.clone(),
        }
    }

    pub fn skipped_too_long(&self, now: Moment) -> bool {
        self.skipped.as_ref().is_some_and(|skipped| now.apart(skipped.since) >= DAY)
    }

    /// The last reading, confirmed or not.
    pub fn latest(&self) -> Verdict {
        self.pending.as_ref().map_or(self.verdict, |pending| pending.verdict)
    }
}

/// Readings that wait for `confirm_after` or `recover_after`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub verdict: Verdict,
    pub runs: u32,
    pub reasons: Reasons,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skipped {
    pub since: Moment,
    pub behind: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub start: Moment,
    pub end: Option<Moment>,
    pub worst: Verdict,
    pub cause: Reasons,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flapping {
    pub since: Moment,
    pub run: u64,
    pub worst: Verdict,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outbox {
    /// Switched off by `toast = false` or `TRACKT_NOTIFY`.
    pub off: bool,
    /// Names of checks, not messages: the message is composed from the present when it is sent.
    pub held: BTreeMap<String, Held>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub since: Moment,
    /// The verdict that this channel last heard.
    pub was: Verdict,
    pub why: Why,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Changed,
    Settled,
    Reminder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFile {
    AlertsLog,
    History,
    AttentionLog,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backlog {
    /// The file's length before these entries: where to look for them after a crash.
    pub offset: u64,
    pub entries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub since: Moment,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snooze {
    /// `None` covers every check.
    pub check: Option<String>,
    pub from: Moment,
    pub until: Moment,
}

impl Snooze {
    /// A clock that is set well back ends a snooze rather than stretch it.
    pub fn is_active(&self, now: Moment) -> bool {
        (self.from.minus(MINUTE)..self.until).contains(&now)
    }

    pub fn covers(&self, name: &str) -> bool {
        self.check.as_deref().is_none_or(|check| check == name)
    }
}

/// Lasts from the first escalated check to the last one's recovery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
pub struct EscalatedCheck {
    pub verdict: Verdict,
    pub flapping: bool,
    pub parts: BTreeSet<String>,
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
pub struct ResolvedCheck {
    pub raised: EscalatedCheck,
    pub ending: Resolution,
    pub at: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    Waiting,
    Ours,
    Edited,
    Cleared(Moment),
}

/// An id means our toast only to the server that gave it, on the bus that it was on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToastId {
    pub bus: String,
    pub server: String,
    pub id: u32,
}
