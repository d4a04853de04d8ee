//! Which alert each part of a reading belongs to, and how many alerts a check may have.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::confirmed::Lead;
use super::{Alert, Record, Turn};
use crate::base::moment::Moment;
use crate::base::text;
use crate::base::verdict::{Part, REASONS_LIMIT, Reading, Reasons, Verdict, worst_first};

/// So many failed parts get an alert each, and so many are remembered after their end.
const MOST_PARTS: usize = 100;
/// The part that stands for all further ones.
const OTHERS: &str = "(others)";
/// In bytes. The failed parts of a check share this room for their reasons.
const ROOM_FOR_REASONS: usize = 10 * REASONS_LIMIT;

impl Record {
    pub(super) fn read_parts(&mut self, reading: &Reading, lead: Lead, turn: Turn) {
        let tells_of_all = reading.lists_all_parts || !reading.verdict.is_bad();
        let names = self.names_of(&reading.parts);
        let listed: BTreeSet<&String> = names.iter().flatten().collect();
        let mut unseen = Vec::new();
        for (name, alert) in &mut self.parts {
            if !listed.contains(name)
                && name != OTHERS
                && !alert.read_as_ok(tells_of_all, lead, turn)
            {
                unseen.push(name.clone());
            }
        }

        let active = self.parts.iter().filter(|(name, alert)| alert.is_active() && *name != OTHERS);
        let mut room = MOST_PARTS.saturating_sub(active.count());
        let share = ROOM_FOR_REASONS / reading.parts.len().clamp(1, MOST_PARTS);
        let mut others = Vec::new();
        for (part, name) in
            worst_first(reading.parts.iter().zip(names), |(part, _)| part.reading.verdict)
        {
            let is_active = name.as_ref().is_some_and(|name| self.parts[name].is_active());
            if !is_active && part.reading.verdict.is_bad() {
                if room == 0 {
                    others.push(part);
                    continue;
                }
                room -= 1;
            } else if name.is_none() {
                continue;
            }
            let name = name.unwrap_or_else(|| self.free_name(&part.name));
            let part = numbered_as(&name, part);
            self.parts.entry(name).or_default().read_part(&part, share, lead, turn);
        }

        if !others.is_empty() {
            let alert = self.parts.entry(OTHERS.to_owned()).or_default();
            alert.read_part(&count(&others), share, lead, turn);
        } else if let Some(alert) = self.parts.get_mut(OTHERS)
            && !alert.read_as_ok(tells_of_all, lead, turn)
        {
            unseen.push(OTHERS.to_owned());
        }

        self.is_blind = !unseen.is_empty();
        for name in unseen {
            self.parts.entry(name).or_default().go_unseen(turn);
        }
    }

    /// For each part, the name of its alert, if it has one.
    fn names_of(&self, parts: &[Part]) -> Vec<Option<String>> {
        let mut by_identity = BTreeMap::new();
        let mut by_name = BTreeSet::new();
        for (name, alert) in &self.parts {
            if let Some(identity) = &alert.identity {
                by_identity.insert(identity, name);
            } else {
                by_name.insert(name);
            }
        }
        let mut names = Vec::new();
        for part in parts {
            let name = by_identity.remove(&part.identity).or_else(|| by_name.take(&part.name));
            names.push(name.cloned());
        }
        names
    }

    /// Parts that look alike are told apart by a number, as in `db [hidden] (2)`.
    fn free_name(&self, shown: &str) -> String {
        let numbered = (2..).map(|number| format!("{shown} ({number})"));
        let mut names = [shown.to_owned()].into_iter().chain(numbered);
        names.find(|name| name != OTHERS && !self.parts.contains_key(name)).unwrap_or_default()
    }

    /// Has the next reading judge a part as if it had no past.
    pub fn forget_part(&mut self, name: &str) {
        if let Some(alert) = self.parts.get_mut(name) {
            alert.is_forgotten = true;
        }
    }

    /// Whether a probe is to disregard what it remembers of the thing with this real name.
    pub fn has_forgotten(&self, real_name: &str) -> bool {
        let mut forgotten = self.parts.iter().filter(|(_, alert)| alert.is_forgotten);
        forgotten.any(|(name, alert)| match &alert.identity {
            Some(identity) => *identity == Part::identity_of(real_name),
            None => name == real_name,
        })
    }

    /// Forgets the parts that have ended, once no rule needs them. `is_known` says whether some
    /// channel takes a part to be failing, and `is_unsent` whether one has yet to hear of it.
    pub fn forget_ended(
        &mut self,
        now: Moment,
        is_known: impl Fn(&str) -> bool,
        is_unsent: impl Fn(&str) -> bool,
    ) {
        if self.is_unobserved() {
            return;
        }
        self.parts.retain(|name, alert| !alert.is_over(now) || is_known(name) || is_unsent(name));
        let ended = self.parts.iter().filter(|(name, alert)| !alert.is_active() && !is_known(name));
        let mut ended: Vec<_> = ended.map(|(name, alert)| (alert.since(), name.clone())).collect();
        ended.sort_by_key(|(since, _)| Reverse(*since));
        for (_, name) in ended.iter().skip(MOST_PARTS) {
            self.parts.remove(name);
        }
    }
}

impl Alert {
    /// `share` is how many bytes of its reasons are kept.
    fn read_part(&mut self, part: &Part, share: usize, lead: Lead, turn: Turn) {
        self.identity = Some(part.identity.clone());
        self.is_muted_at_source = part.is_muted;
        self.is_forgotten = false;
        let reasons = part.reading.reasons.cut(share.min(REASONS_LIMIT));
        self.read(&Reading { reasons, ..part.reading.clone() }, lead, turn);
    }

    /// For a part that a reading does not list. Returns whether that could be taken for an OK.
    fn read_as_ok(&mut self, tells_of_all: bool, lead: Lead, turn: Turn) -> bool {
        if !tells_of_all && !self.is_forgotten {
            return false;
        }
        self.read(&Reading::new(Verdict::Ok, ""), lead, turn);
        self.is_forgotten &= self.verdict().is_bad();
        true
    }
}

/// Parts that look alike have reasons that do too, so these get the number in the alert's name.
fn numbered_as<'a>(name: &str, part: &'a Part) -> Cow<'a, Part> {
    let Some(number) = name.strip_prefix(&part.name).filter(|number| !number.is_empty()) else {
        return Cow::Borrowed(part);
    };
    let mut part = part.clone();
    part.reading.reasons = Reasons::new([format!("{}{number}", part.reading.reasons)]);
    Cow::Owned(part)
}

/// One part for all of `others`, of which the worst comes first.
fn count(others: &[&Part]) -> Part {
    let names: Vec<&str> = others.iter().take(3).map(|part| part.name.as_str()).collect();
    let reason =
        format!("{} failed, such as {}", text::count(others.len(), "more part"), names.join(", "));
    let part = Part::new(OTHERS, Reading::new(others[0].reading.verdict, reason));
    Part { identity: OTHERS.to_owned(), is_muted: others.iter().all(|part| part.is_muted), ..part }
}
