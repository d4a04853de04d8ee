//! The things that have failed, for a check that watches many: disks, units or items of JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::base::{redact, text};

/// Bytes kept of a part's reason. There can be hundreds of parts, in several stored copies.
const REASON_LIMIT: usize = 300;

/// By name. `==` also compares the reasons, which drift, so a decision uses the methods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Parts(BTreeMap<String, Part>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Part {
    verdict: Verdict,
    reason: String,
    /// Someone has snoozed or acked it where it is watched, as on a peer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    muted: bool,
}

impl Parts {
    pub const NONE: Self = Self(BTreeMap::new());

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Part)> {
        self.0.iter().map(|(name, part)| (name.as_str(), part))
    }

    /// The names and the ranks, which is all that makes parts better or worse.
    pub fn ranks(&self) -> Vec<(&str, u8)> {
        self.iter().map(|(name, part)| (name, part.verdict.rank())).collect()
    }

    /// OK for a part that has not failed.
    pub fn verdict_of(&self, name: &str) -> Verdict {
        self.0.get(name).map_or(Verdict::Ok, |part| part.verdict)
    }

    pub fn has_muted(&self) -> bool {
        self.0.values().any(Part::is_muted)
    }

    pub fn unmuted(&self) -> Self {
        let unmuted = self.0.iter().filter(|(_, part)| !part.muted);
        Self(unmuted.map(|(name, part)| (name.clone(), part.clone())).collect())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that `known` does not have, or has at a lower rank.
    pub fn worse_than<'a>(&'a self, known: &'a Self) -> impl Iterator<Item = &'a Part> {
        let worse =
            self.iter().filter(|(name, it)| it.verdict.rank() > known.verdict_of(name).rank());
        worse.map(|(_, part)| part)
    }

    pub fn is_worse_than(&self, other: &Self) -> bool {
        self.worse_than(other).next().is_some()
    }

    /// Whether neither is worse than the other.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.ranks() == other.ranks()
    }

    /// Takes in the parts of a later reading, but lowers no rank.
    pub fn update(&mut self, later: &Self) {
        for (name, part) in later.iter() {
            match self.0.get_mut(name).filter(|old| old.verdict.rank() > part.verdict.rank()) {
                Some(old) => old.muted = part.muted,
                None => drop(self.0.insert(name.to_owned(), part.clone())),
            }
        }
    }

    pub fn worst(&self) -> Verdict {
        self.0.values().map(|part| part.verdict).max().unwrap_or_default()
    }

    pub fn count_down_as(&mut self, verdict: Verdict) {
        let down = self.0.values_mut().filter(|part| part.verdict == Verdict::Down);
        down.for_each(|part| part.verdict = verdict);
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|name, _| is_kept(name));
    }

    /// Lowers each part to the verdict that `limit` gives for its name, and drops it if that is OK.
    pub fn limit(&mut self, limit: impl Fn(&str) -> Verdict) {
        self.0.retain(|name, part| {
            let most = limit(name);
            if most.rank() < part.verdict.rank() {
                part.verdict = most;
            }
            most.is_bad()
        });
    }
}

/// A name comes from outside, so its secrets are hidden. Of two parts with one name, the first is kept.
impl FromIterator<(String, Part)> for Parts {
    fn from_iter<I: IntoIterator<Item = (String, Part)>>(parts: I) -> Self {
        let mut by_name = BTreeMap::new();
        for (name, part) in parts {
            by_name.entry(redact::line(&name)).or_insert(part);
        }
        Self(by_name)
    }
}

impl IntoIterator for Parts {
    type Item = (String, Part);
    type IntoIter = std::collections::btree_map::IntoIter<String, Part>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Part {
    /// `reason` names the part, and is also one of its check's reasons.
    pub fn new(verdict: Verdict, reason: &str) -> Self {
        Self { verdict, reason: redact::quote(reason, REASON_LIMIT), muted: false }
    }

    /// A part that is muted at its source sends no message and holds no slot. It still counts for
    /// the verdict and the log, so muting it is no recovery.
    pub fn muted_if(self, muted: bool) -> Self {
        Self { muted, ..self }
    }

    pub fn is_muted(&self) -> bool {
        self.muted
    }

    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Whether one of its check's reasons is this part's.
    pub fn gave(&self, reason: &str) -> bool {
        self.reason == text::cut(reason, REASON_LIMIT)
    }
}
