//! What a check says.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::transcript::Transcript;
use super::{redact, text};

/// Bytes of reasons kept for each check.
pub const REASONS_LIMIT: usize = 2048;
/// Said in place of a verdict that no fresh reading backs.
pub const STALE: &str = "STALE";
const SEPARATOR: &str = "; ";

/// Ordered for display, worst last. Use [`Verdict::rank`] to ask whether things got worse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    #[default]
    Ok,
    Degraded,
    /// No verdict could be had.
    Unparseable,
    Down,
}

impl Verdict {
    pub const ALL: [Self; 4] = [Self::Ok, Self::Degraded, Self::Unparseable, Self::Down];

    pub const BAD: [Self; 3] = [Self::Degraded, Self::Down, Self::Unparseable];

    /// Also the exit code of `status`.
    pub fn rank(self) -> u8 {
        match self {
            Self::Ok => 0,
            Self::Degraded => 1,
            Self::Unparseable | Self::Down => 2,
        }
    }

    pub fn is_bad(self) -> bool {
        self != Self::Ok
    }

    pub fn is_critical(self) -> bool {
        self.rank() == Self::Down.rank()
    }

    /// Trouble is reported whatever else is unknown, but OK is not.
    pub fn word_unless_stale(self, lacks_a_reading: bool) -> &'static str {
        if lacks_a_reading && !self.is_bad() { STALE } else { self.word() }
    }

    /// For a sentence such as "it was DOWN". UNPARSEABLE would read like a fault of ours.
    pub fn in_message(self, timed_out: bool) -> &'static str {
        match self {
            Self::Unparseable if timed_out => "not responding",
            Self::Unparseable => "without a verdict",
            other => other.word(),
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::Degraded => "DEGRADED",
            Self::Unparseable => "UNPARSEABLE",
            Self::Down => "DOWN",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

/// Orders `items` by their verdicts, and otherwise leaves them as they are.
pub fn worst_first<T>(
    items: impl IntoIterator<Item = T>,
    verdict_of: impl Fn(&T) -> Verdict,
) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_by_key(|item| Reverse(verdict_of(item)));
    items
}

/// A check's own words. The only constructor makes each one printable line, hides its secrets and
/// bounds the whole, so a channel has nothing left to do but escape its own markup.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reasons(Vec<String>);

impl Reasons {
    pub fn new(raw: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut kept = Vec::new();
        let mut room = REASONS_LIMIT;
        for reason in raw {
            let line = redact::line(reason.as_ref());
            if line.is_empty() {
                continue;
            }
            // Always leave room to mark a cut, in case another reason follows.
            let cost = line.len() + SEPARATOR.len();
            if cost + text::CUT_MARK.len() > room {
                kept.push(text::cut_marked(&line, room));
                break;
            }
            room -= cost;
            kept.push(line);
        }
        Self(kept)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Reasons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(SEPARATOR))
    }
}

/// One answer from one check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub verdict: Verdict,
    pub reasons: Reasons,
    /// The things that failed, for a check that watches many.
    pub parts: Parts,
    /// The number that was judged. It goes to the metrics, and never into the state.
    pub value: Option<f64>,
    /// The unit of that number, such as `kB`.
    #[serde(skip)]
    pub unit: Option<String>,
    /// How far its probe has read. It moves at every run, so it goes to `last_run` and not into the
    /// state, which would have to be synced.
    #[serde(skip)]
    pub bookmark: Option<serde_json::Value>,
    /// What was printed. That of a bad reading is kept for `show`, apart from the state.
    #[serde(default)]
    pub output: Transcript,
    /// It is UNPARSEABLE because no answer came in time.
    #[serde(default)]
    pub timed_out: bool,
    /// A script chose these reasons, by `report`, so a change of words is notified.
    #[serde(default)]
    pub is_report: bool,
}

impl Reading {
    pub fn new(verdict: Verdict, reason: impl AsRef<str>) -> Self {
        Self::with_reasons(verdict, [reason])
    }

    pub fn with_reasons(verdict: Verdict, raw: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut reasons = Reasons::new(raw);
        if reasons.is_empty() && verdict.is_bad() {
            reasons = Reasons::new(["no reason given"]);
        }
        let output = Transcript::default();
        Self {
            verdict,
            reasons,
            parts: Parts::NONE,
            value: None,
            unit: None,
            bookmark: None,
            output,
            timed_out: false,
            is_report: false,
        }
    }

    pub fn unparseable(reason: impl AsRef<str>) -> Self {
        Self::new(Verdict::Unparseable, reason)
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_are_cut_at_the_limit_and_marked() {
        for raw in [vec!["é".repeat(5000)], vec!["€".to_owned(); 5000], vec!["x".repeat(2040); 2]]
        {
            let joined = Reasons::new(raw).to_string();
            assert!(joined.len() <= REASONS_LIMIT, "{} bytes", joined.len());
            assert!(joined.ends_with(text::CUT_MARK));
        }
    }
}
