//! What another host's `status --json` says, as parts. It reads that of each release since 0.2.0.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::KIND;
use crate::base::verdict::{Part, Parts, Reading, Reasons, STALE, Verdict, worst_first};
use crate::base::{redact, text};
use crate::probe::common::format::Output;

/// No check's name has brackets, so these cannot be taken for one.
pub const UNREACHED: &str = "(unreached)";
pub const TIMER: &str = "(timer)";
/// Stands between the name of a check there and that of one of its own parts.
const WITHIN: &str = " > ";
/// Several times what a host can have.
const MOST_CHECKS: usize = 1000;
const NAME_LIMIT: usize = 300;

#[derive(Deserialize)]
pub struct Answer {
    verdict: String,
    exit: i32,
    /// Why it is stale, if it is. Then `NAME: reasons`, for each bad check that counts.
    reasons: Vec<String>,
    /// Releases up to 0.3.0 do not say.
    stale_because: Option<StaleBecause>,
    host: String,
    pub checks: Vec<Check>,
    /// Whether checks were named. Release 0.2.0 does not say.
    named: Option<bool>,
    /// It is required only to tell our status from other programs' JSON.
    #[serde(rename = "attention")]
    _attention: IgnoredAny,
}

/// Its `cause` is not read, so that a later release may add one.
#[derive(Deserialize)]
struct StaleBecause {
    check: Option<String>,
}

#[derive(Deserialize)]
pub struct Check {
    name: String,
    kind: Option<String>,
    pub last_verdict: Option<Verdict>,
    reasons: Vec<String>,
    /// Release 0.2.0 gives none.
    #[serde(default)]
    parts: Parts,
    alert: bool,
    acked: bool,
    snoozed_until: Option<IgnoredAny>,
}

impl Answer {
    /// `None` if it is no status of ours, or contradicts itself or the exit code.
    pub fn read(output: &Output) -> Option<Self> {
        let answer = Self::deserialize(output.last_json()?).ok()?;
        let has_bad_check = answer.checks.iter().any(|it| it.is_bad() && answer.blames(it));
        let is_explained = match answer.verdict.as_str() {
            STALE => !answer.reasons.is_empty(),
            verdict => has_bad_check == (verdict != Verdict::Ok.word()),
        };
        let ended_well = output.is_success || output.code == answer.exit;
        (is_explained && ended_well && answer.checks.len() <= MOST_CHECKS).then_some(answer)
    }

    /// For the answer to a command of the user's own, which for 0.2.0 had to name checks.
    pub fn named_unless_it_says(self) -> Self {
        Self { named: self.named.or(Some(true)), ..self }
    }

    /// A host's opinion of other hosts is left out, unless it was asked for. Otherwise two that
    /// watch each other would keep each other DOWN for good.
    pub fn counts(&self, check: &Check) -> bool {
        self.is_named() || (check.alert && check.kind.as_deref() != Some(KIND.key.name))
    }

    /// `earlier` are the parts that were bad at the last reading.
    pub fn reading(&self, earlier: &Parts) -> Reading {
        let counted: Vec<&Check> = self.checks.iter().filter(|it| self.counts(it)).collect();
        let bad = counted.iter().filter(|check| check.is_bad());
        let mut parts: Vec<(String, Part)> = bad.flat_map(|check| check.parts()).collect();
        match self.staleness() {
            Some(Stale::Runs(why)) => {
                // The peer's own `timer` fault is this same trouble, and an ack of it counts.
                let own = counted.iter().find(|it| it.is_bad() && it.is_timer_fault());
                parts.retain(|(name, _)| own.is_none_or(|own| own.name != check_of(name)));
                let part = Part::new(Verdict::Down, &format!("its timer: {why}"));
                parts.push((TIMER.to_owned(), part.muted_if(own.is_some_and(|it| it.is_muted()))));
                parts.extend(still_bad(earlier));
            }
            Some(Stale::Check(check, why)) if self.is_named() => {
                parts.push((check.name(), Part::new(Verdict::Down, why)));
            }
            // The peer itself alerts if a check's first reading is overdue.
            Some(Stale::Check(..)) | None => {}
        }
        let unseen = counted.iter().filter(|check| check.last_verdict.is_none()).count();
        let all_ok =
            format!("{} OK on {}", text::count(counted.len() - unseen, "check"), self.host);
        let unseen = (unseen > 0).then(|| format!("{unseen} not checked yet"));
        let if_all_is_well = Reading::with_reasons(Verdict::Ok, [all_ok].into_iter().chain(unseen));
        with_parts(if_all_is_well, parts.into_iter().collect(), earlier)
    }

    fn is_named(&self) -> bool {
        self.named == Some(true)
    }

    fn blames(&self, check: &Check) -> bool {
        self.reasons.iter().any(|reason| reason.starts_with(&format!("{}:", check.name)))
    }

    fn staleness(&self) -> Option<Stale<'_>> {
        let why = self.reasons.first().filter(|_| self.verdict == STALE)?;
        let name = match &self.stale_because {
            Some(because) => because.check.as_deref(),
            None => unchecked_in_0_3_0(why),
        };
        match self.checks.iter().find(|check| Some(check.name.as_str()) == name) {
            Some(check) => Some(Stale::Check(check, why)),
            None => Some(Stale::Runs(why)),
        }
    }
}

/// Releases 0.2.0 and 0.3.0 name the check that lacks a reading only in these two sentences.
fn unchecked_in_0_3_0(why: &str) -> Option<&str> {
    why.strip_suffix(" has not been checked yet").or(why.strip_suffix(" is switched off"))
}

enum Stale<'a> {
    /// Its runs have stopped, or its state cannot be read.
    Runs(&'a str),
    /// Only this check lacks a reading.
    Check(&'a Check, &'a str),
}

impl Check {
    pub fn name(&self) -> String {
        redact::quote(&self.name, NAME_LIMIT)
    }

    fn is_bad(&self) -> bool {
        self.last_verdict.is_some_and(Verdict::is_bad)
    }

    fn is_muted(&self) -> bool {
        self.acked || self.snoozed_until.is_some()
    }

    fn is_timer_fault(&self) -> bool {
        self.name == "timer" && self.kind.as_deref() == Some("own")
    }

    /// Its own failed parts, and the whole check if they do not account for its verdict.
    fn parts(&self) -> Vec<(String, Part)> {
        let (check, verdict) = (self.name(), self.last_verdict.unwrap_or_default());
        let part = |verdict, reason: &str, is_muted: bool| {
            Part::new(verdict, &format!("{check}: {reason}")).muted_if(is_muted || self.is_muted())
        };
        // Only one level is kept. Hosts that quote each other would else add one at every run.
        let own = worst_first(self.parts.iter(), |(_, it)| it.verdict());
        let own = own.into_iter().map(|(name, it)| {
            let name = format!("{check}{WITHIN}{}", redact::quote(check_of(name), NAME_LIMIT));
            (name, part(it.verdict(), it.reason(), it.is_muted()))
        });
        let whole = (verdict > self.parts.worst())
            .then(|| (check.clone(), part(verdict, &self.reasons.join("; "), false)));
        own.chain(whole).collect()
    }
}

/// The name of the check there that a part here comes from.
pub fn check_of(part: &str) -> &str {
    part.split_once(WITHIN).map_or(part, |(check, _)| check)
}

/// Parts can share a reason, as the missing instances of a daemon do.
pub fn each_once<'a>(reasons: impl Iterator<Item = &'a str>) -> Reasons {
    let mut said = BTreeSet::new();
    Reasons::new(reasons.filter(|reason| said.insert(*reason)))
}

/// The reading for a peer that gave no status, where `failure` says why.
pub fn unreached(failure: Reading, earlier: &Parts) -> Reading {
    let part = Part::new(Verdict::Unparseable, &failure.reasons.to_string());
    let parts = [(UNREACHED.to_owned(), part)].into_iter().chain(still_bad(earlier));
    with_parts(failure, parts.collect(), earlier)
}

/// The earlier parts stay failed: without a fresh status, nothing shows that they have recovered.
fn still_bad(earlier: &Parts) -> impl Iterator<Item = (String, Part)> {
    let parts = earlier.iter().filter(|(name, _)| *name != UNREACHED);
    parts.map(|(name, part)| (name.to_owned(), part.clone()))
}

fn with_parts(reading: Reading, parts: Parts, earlier: &Parts) -> Reading {
    if parts.is_empty() {
        return reading;
    }
    // Reasons are cut at a limit, so new parts go first.
    let mut ordered: Vec<(&str, &Part)> = parts.iter().collect();
    ordered
        .sort_by_key(|(name, it)| (it.is_muted(), earlier.contains(name), Reverse(it.verdict())));
    let reasons = each_once(ordered.iter().map(|(_, part)| part.reason()));
    Reading { verdict: parts.worst(), reasons, parts, ..reading }
}
