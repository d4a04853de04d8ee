//! The things that have failed, for a check that watches many: disks, units or items of JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::{redact, text};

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
}

impl Parts {
    pub const NONE: Self = Self(BTreeMap::new());

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that `known` does not have.
    pub fn new_since<'a>(&'a self, known: &'a Self) -> impl Iterator<Item = &'a Part> {
        self.0.iter().filter(|(name, _)| !known.contains(name)).map(|(_, part)| part)
    }

    pub fn is_worse_than(&self, other: &Self) -> bool {
        self.new_since(other).next().is_some()
    }

    /// Whether neither is worse than the other.
    pub fn is_same_as(&self, other: &Self) -> bool {
        !self.is_worse_than(other) && !other.is_worse_than(self)
    }

    /// Adds the parts of a later reading, and takes its word for those that both have.
    pub fn update(&mut self, later: &Self) {
        self.0.extend(later.0.clone());
    }

    pub fn worst(&self) -> Verdict {
        self.0.values().map(|part| part.verdict).max().unwrap_or_default()
    }

    pub fn count_down_as(&mut self, verdict: Verdict) {
        let down = self.0.values_mut().filter(|part| part.verdict == Verdict::Down);
        down.for_each(|part| part.verdict = verdict);
    }

    pub fn keep_only(&mut self, still_failed: &Self) {
        self.0.retain(|name, _| still_failed.contains(name));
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

impl Part {
    /// `reason` names the part, and is also one of its check's reasons.
    pub fn new(verdict: Verdict, reason: &str) -> Self {
        Self { verdict, reason: redact::quote(reason, REASON_LIMIT) }
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Whether one of its check's reasons is this part's.
    pub fn gave(&self, reason: &str) -> bool {
        self.reason == text::cut(reason, REASON_LIMIT)
    }
}
