//! The units that a check names: one, or those that match a pattern, and the members of any
//! umbrella among them. Each is judged alike, and several are the parts of one reading.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use glob::Pattern;

use super::Units;
use super::facts::Facts;
use super::gather::Gatherer;
use super::judge::Judge;
use super::past::{Past, UnitsMemo};
use crate::base::verdict::{Reading, Verdict};
use crate::probe::common::grace::Grace;
use crate::probe::common::{artifacts, many};
use crate::probe::contract::{Attempt, Finding};

/// Why a unit is looked at.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Named,
    Match,
    Member,
}

struct Judged {
    name: String,
    role: Role,
    facts: Facts,
    reading: Reading,
    past: Past,
}

pub struct Named<'a> {
    pub keys: &'a Units,
    pub gatherer: &'a Gatherer<'a>,
    pub judge: &'a Judge,
    pub attempt: &'a Attempt,
}

impl Named<'_> {
    /// `pattern` is `name`, if that is one.
    pub fn observe(
        &self,
        name: &str,
        pattern: Option<&Pattern>,
        memo: Option<UnitsMemo>,
    ) -> anyhow::Result<Finding<UnitsMemo>> {
        let UnitsMemo { pasts: mut known, grace } = memo.unwrap_or_default();
        let queue = match pattern {
            None => [(name.to_owned(), Role::Named)].into(),
            Some(pattern) => {
                let mut names = self.gatherer.matching(pattern)?;
                names.extend(known.keys().filter(|name| pattern.matches(name)).cloned());
                names.into_iter().map(|name| (name, Role::Match)).collect()
            }
        };
        let mut units = self.judge_each(queue, &mut known)?;
        let grace = self.judge_ages(&mut units, grace)?;
        let reading = self.sum_up(name, &units);
        let pasts = units.into_iter().map(|unit| (unit.name, unit.past)).collect();
        Ok(Finding::remembering(reading, UnitsMemo { pasts, grace }))
    }

    fn judge_each(
        &self,
        mut queue: VecDeque<(String, Role)>,
        known: &mut BTreeMap<String, Past>,
    ) -> anyhow::Result<Vec<Judged>> {
        let (mut units, mut seen) = (Vec::new(), BTreeSet::new());
        while let Some((name, role)) = queue.pop_front() {
            if self.keys.ignores(&name) || !seen.insert(name.clone()) {
                continue;
            }
            let past = known.remove(&name);
            let facts = self.gatherer.named(&name, past.as_ref())?;
            if !self.is_expected(role, &facts, past.as_ref()) {
                log::debug!("{name} is left out: it does not run, and is not expected to");
                continue;
            }
            queue.extend(facts.members().iter().map(|member| (member.clone(), Role::Member)));
            let (mut reading, mut past) = self.judge.named(&facts, past);
            if role == Role::Match
                && !facts.is_in_use()
                && !facts.is_enabled()
                && reading.verdict.is_bad()
            {
                let advice =
                    format!("If it is gone for good, accept this with {}", self.judge.forget);
                reading = Reading::new(reading.verdict, format!("{}. {advice}", reading.reasons));
            }
            if let Some(old_code) = self.old_code(&facts, &mut past)?
                && !reading.verdict.is_bad()
            {
                reading = old_code;
            }
            units.push(Judged { name, role, facts, reading, past });
        }
        Ok(units)
    }

    fn is_expected(&self, role: Role, facts: &Facts, past: Option<&Past>) -> bool {
        match role {
            Role::Named => true,
            Role::Member => facts.is_in_use() || facts.unit.skipped.is_none(),
            Role::Match if self.keys.count.least.is_some() => facts.is_in_use(),
            Role::Match => {
                facts.is_in_use() || facts.is_enabled() || past.is_some_and(|it| it.was_in_use)
            }
        }
    }

    fn old_code(&self, facts: &Facts, past: &mut Past) -> anyhow::Result<Option<Reading>> {
        let (unit, paths, earlier) = (&facts.unit, &self.keys.artifacts, past.code.take());
        let Some(started) = facts.running_since().filter(|_| !paths.is_empty()) else {
            return Ok(None);
        };
        let mut originals = earlier.filter(|code| code.0 == started).unwrap_or_default().1;
        let changes =
            artifacts::changed(paths, unit.main_pid.cast_signed(), started, &mut originals)?;
        past.code = Some((started, originals));
        let reason =
            |change| format!("{} runs old code: it started at {started}, and {change}", unit.name);
        Ok((!changes.is_empty())
            .then(|| Reading::with_reasons(Verdict::Degraded, changes.iter().map(reason))))
    }

    fn judge_ages(
        &self,
        units: &mut [Judged],
        last: Option<Grace>,
    ) -> anyhow::Result<Option<Grace>> {
        let Some(max_age) = self.judge.max_age else { return Ok(None) };
        let clock = self.attempt.context.clock();
        let oldest = units.iter().filter(|it| it.facts.is_job()).filter_map(|it| it.past.success);
        let mut grace = Grace::follow(last, self.attempt, oldest.map(|it| it.at).min(), &clock)?;
        let late: Vec<_> = units.iter().map(|it| self.judge.late(&it.facts, &it.past)).collect();
        let excuse = grace.excuse(late.iter().any(Option::is_some), max_age, clock.now());
        for (unit, late) in units.iter_mut().zip(late) {
            let (name, verdict) = (&unit.facts.unit.name, unit.reading.verdict);
            unit.reading = match (late, &excuse) {
                (Some(late), None) if !verdict.is_critical() => late,
                _ if verdict.is_bad() => continue,
                (Some(_), Some(excuse)) => Reading::new(Verdict::Ok, format!("{name} {excuse}")),
                _ if unit.role == Role::Named && !unit.facts.is_job() => Reading::unparseable(
                    format!("{name} does not run as a job, so it cannot have a max_age"),
                ),
                _ => continue,
            };
        }
        Ok(Some(grace))
    }

    fn sum_up(&self, name: &str, units: &[Judged]) -> Reading {
        let bad: Vec<_> = units.iter().filter(|it| it.reading.verdict.is_bad()).collect();
        let mut parts: Vec<_> =
            bad.iter().map(|it| (it.name.clone(), it.reading.clone())).collect();
        let reading = match units {
            [only] if only.role == Role::Named => only.reading.clone(),
            [first, ..] if first.role == Role::Named => many::sum_up(
                parts,
                self.attempt,
                units.iter().map(|it| it.reading.reasons.to_string()),
            ),
            [] if self.keys.count.least.is_none() => {
                Reading::new(Verdict::Down, format!("no unit matches {name}"))
            }
            _ => {
                let is_running = |it: &&Judged| {
                    it.role == Role::Match && it.facts.is_in_use() && !it.facts.unit.is_failed()
                };
                let count = self.keys.count.judge(units.iter().filter(is_running).count(), name);
                let if_all_is_well = count.reasons.to_string();
                let missing = count.parts.clone();
                parts.extend(count.verdict.is_bad().then(|| (name.to_owned(), count)));
                let reading = many::sum_up(parts, self.attempt, [if_all_is_well]);
                Reading { parts: reading.parts.into_iter().chain(missing).collect(), ..reading }
            }
        };
        self.gatherer.with_output(reading, &Vec::from_iter(bad.iter().map(|it| &it.facts.unit)))
    }
}
