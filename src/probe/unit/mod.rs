//! A systemd unit, or all of them, as the manager sees it.

mod desktop;
mod facts;
mod gather;
mod journal;
mod judge;
mod past;
mod program;
mod runs;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use glob::Pattern;
use serde::{Deserialize, Serialize};

use self::gather::Gatherer;
use self::judge::Judge;
use self::past::Past;
use super::attempt::{Attempt, Finding};
use super::kind::{Kind, Probe, ReadProbe};
use super::many;
use crate::keys::{Key, Section, Takes, values};
use crate::moment::DAY;
use crate::state::Remembered;

pub const KIND: Kind = Kind { key: UNIT, options: &[&[SYSTEM, MAX_RUNTIME, IGNORE]], read };

const UNIT: Key =
    Key::new("unit", Takes::Text("NAME"), "Watch a systemd user unit, or '*' for any that fails");
const SYSTEM: Key = Key::new("system", Takes::Switch, "Ask the system manager");
const MAX_RUNTIME: Key =
    Key::new("max_runtime", Takes::Duration, "How long a job may run, or never").by_default("1d");
const IGNORE: Key = many::ignore_key("Units that '*' leaves out, such as 'run-*'");

const UNIT_TYPES: [&str; 11] = [
    "service",
    "socket",
    "target",
    "device",
    "mount",
    "automount",
    "swap",
    "timer",
    "path",
    "slice",
    "scope",
];

#[derive(Debug)]
struct Units {
    /// `None` is all of them.
    name: Option<String>,
    system: bool,
    max_runtime: Option<Duration>,
    ignore: Vec<Pattern>,
}

#[derive(Serialize, Deserialize)]
struct UnitMemo {
    name: String,
    #[serde(flatten)]
    past: Past,
}

impl Remembered for UnitMemo {
    const TAG: &str = "unit";
}

/// Only the units of which there is something to remember.
#[derive(Serialize, Deserialize)]
struct AllUnitsMemo(BTreeMap<String, Past>);

impl Remembered for AllUnitsMemo {
    const TAG: &str = "units";
}

fn read(section: &mut Section<'_>, home: &Path) -> ReadProbe {
    let name = section.require(&UNIT, unit_name)?;
    let limit = |item: &_| values::or_never(item, values::duration);
    Ok(Box::new(Units {
        system: section.take(&SYSTEM, values::boolean)?.unwrap_or(false),
        max_runtime: section.take(&MAX_RUNTIME, limit)?.unwrap_or(Some(DAY)),
        ignore: many::take_ignore(section, &IGNORE, &name, home)?,
        name: (name != many::ALL).then(|| full_name(&name)),
    }))
}

fn unit_name(item: &toml_edit::Item) -> Result<String, String> {
    let name = values::string(item)?.trim().to_owned();
    if name != many::ALL && name.contains(['*', '?', '[']) {
        return Err("must be one unit's name, or \"*\" for all".to_owned());
    }
    Ok(name)
}

/// As with systemctl, a name with no type is a service.
fn full_name(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((_, suffix)) if UNIT_TYPES.contains(&suffix) => name.to_owned(),
        _ => format!("{name}.service"),
    }
}

impl Probe for Units {
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let whose = if self.system { "system" } else { "user" };
        self.ask(attempt).with_context(|| format!("cannot ask the {whose} manager"))
    }
}

impl Units {
    fn ask(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let gatherer = Gatherer::new(attempt, self.system)?;
        let judge = Judge {
            max_runtime: self.max_runtime,
            zone: attempt.context.clock().zone(),
            forget: attempt.forget_command(),
        };
        match &self.name {
            Some(name) => one(name, &gatherer, &judge, attempt),
            None => self.all(&gatherer, &judge, attempt),
        }
    }

    fn all(
        &self,
        gatherer: &Gatherer<'_>,
        judge: &Judge,
        attempt: &Attempt,
    ) -> anyhow::Result<Finding> {
        let earlier = attempt.memo().map(|AllUnitsMemo(units)| units);
        let remembered: BTreeSet<_> = earlier.iter().flat_map(BTreeMap::keys).cloned().collect();
        let (mut troubles, mut bad, mut memo) = (Vec::new(), Vec::new(), BTreeMap::new());
        for name in gatherer.suspects(remembered, |name| self.ignores(name))? {
            let past = earlier.as_ref().map(|units| units.get(&name).cloned().unwrap_or_default());
            let Some(facts) = gatherer.among_all(&name, past.as_ref())? else { continue };
            let (trouble, past) = judge.among_all(&facts, past);
            if let Some(reading) = trouble {
                troubles.push((name.clone(), reading));
                bad.push(facts.unit);
            }
            if past != Past::default() {
                memo.insert(name, past);
            }
        }
        let reading = many::sum_up(troubles, attempt, ["no unit has failed".to_owned()]);
        let reading = gatherer.with_output(reading, &Vec::from_iter(&bad));
        Finding::remembering(reading, &AllUnitsMemo(memo))
    }

    fn ignores(&self, name: &str) -> bool {
        let short = name.strip_suffix(".service").unwrap_or(name);
        self.ignore.iter().any(|pattern| pattern.matches(name) || pattern.matches(short))
    }
}

fn one(
    name: &str,
    gatherer: &Gatherer<'_>,
    judge: &Judge,
    attempt: &Attempt,
) -> anyhow::Result<Finding> {
    let past = attempt.memo().filter(|memo: &UnitMemo| memo.name == name).map(|memo| memo.past);
    let facts = gatherer.named(name, past.as_ref())?;
    let (mut reading, past) = judge.named(&facts, past);
    if reading.verdict.is_bad() {
        reading = gatherer.with_output(reading, &[&facts.unit]);
    }
    Finding::remembering(reading, &UnitMemo { name: name.to_owned(), past })
}
