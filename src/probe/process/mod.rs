//! Finds a daemon by its arguments.

mod family;
pub mod interpreter;
mod words;

use std::path::Path;

use anyhow::bail;
use procfs::process::Stat;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toml_edit::Item;

use self::family::{Family, Roles};
use self::words::Words;
use super::common::daemon::{self, Expectations, ProcessId, ProcessMemo, frozen_cgroup};
use super::common::many::{self, Count};
use super::context::Context;
use super::contract::{Attempt, Draft, Finding, Kind, Probe, ReadProbe};
use crate::alert::Remembered;
use crate::base::keys::{Key, Section, Takes, values};
use crate::base::verdict::{Reading, Verdict, worst_first};
use crate::sys::processes::{ProcessList, is_stopped, is_zombie};
use crate::sys::{self, account};

pub const KIND: Kind = Kind {
    title: "A process",
    example: "twatch --process python3 twatch.py",
    key: PROCESS.info,
    options: &[&[USER.info], many::KEYS, daemon::KEYS],
    read,
};

const PROCESS: Key<Vec<String>> = Key::in_home(
    "process",
    Takes::Texts("WORD"),
    words,
    "Watch the process that has this program and these arguments. On the command line, write an \
     argument such as -x as --process=-x",
);
const USER: Key<String> =
    Key::new("user", Takes::Text("NAME"), name_or_uid, "Count only this user's processes");

#[derive(Debug)]
struct Process {
    words: Words,
    user: Option<String>,
    count: Count,
    expected: Expectations,
}

#[derive(Serialize, Deserialize)]
struct MatchesMemo {
    #[serde(flatten)]
    judged: ProcessMemo,
    #[serde(default)]
    family: Family,
}

impl Remembered for MatchesMemo {
    const TAG: &str = ProcessMemo::TAG;
}

fn read(section: &mut Section<'_>) -> ReadProbe {
    Ok(Box::new(Process {
        words: Words::new(section.require(&PROCESS)?),
        user: section.take(&USER)?,
        count: Count::read(section)?,
        expected: Expectations::read(section)?,
    }))
}

fn words(item: &Item, home: &Path) -> Result<Vec<String>, String> {
    if item.as_str().is_some_and(|text| text.contains(' ')) {
        return Err(
            "must be a list of separate words, such as [\"python3\", \"twatch.py\"]".to_owned()
        );
    }
    values::words(item, home)
}

fn name_or_uid(item: &Item) -> Result<String, String> {
    match item.as_integer() {
        Some(uid) => Ok(uid.to_string()),
        None => Ok(values::string(item)?.trim().to_owned()),
    }
}

impl Probe for Process {
    type Memo = MatchesMemo;

    fn subject(&self) -> Value {
        json!([self.words.all, self.user])
    }

    fn observe(
        &self,
        attempt: &Attempt,
        earlier: Option<MatchesMemo>,
    ) -> anyhow::Result<Finding<MatchesMemo>> {
        let known = earlier.as_ref().map(|earlier| &earlier.judged);
        let uid = self.user.as_deref().map(account::uid_of).transpose()?;
        let all = attempt.context.processes(attempt.ready)?;
        let mut of_any_user = matching(&all, &self.words);
        of_any_user.sort_by_key(|stat| (stat.starttime, stat.pid));
        // A zombie has no arguments left, so it is known only by having been seen alive.
        of_any_user.extend(known.and_then(|known| {
            let stat = all.stat_of(known.pid)?;
            (stat.starttime == known.start_ticks && is_zombie(stat)).then_some(stat)
        }));
        let (zombies, alive): (Vec<&Stat>, Vec<&Stat>) = of_any_user
            .iter()
            .filter(|stat| uid.is_none() || account::owner_of(stat.pid) == uid)
            .partition(|stat| is_zombie(stat));
        if !alive.is_empty() {
            return self.judge(&alive, &all, earlier.as_ref(), attempt);
        }
        let reading = match zombies.first() {
            Some(stat) => {
                let mut zombie = daemon::identify(stat, known, attempt)?;
                self.expected.judge(&self.quoted(), stat, &mut zombie)?
            }
            // /proc never hides our own processes.
            None if uid == Some(sys::user_id()) => {
                Reading::new(Verdict::Down, self.why_none(&of_any_user))
            }
            None => daemon::absent(self.why_none(&of_any_user))?,
        };
        let missing = self.count.missing(0, &reading);
        if missing.is_empty() || reading.verdict == Verdict::Unparseable {
            return Ok(reading.into());
        }
        Ok(Reading { verdict: Verdict::Ok, ..reading }.with_parts(missing).into())
    }

    fn review(&self, draft: &mut Draft, context: &Context) -> anyhow::Result<()> {
        self.user.as_deref().map(account::uid_of).transpose()?;
        // Where the processes cannot be listed, the first try says so.
        let Ok(all) = context.processes(std::time::Instant::now()) else { return Ok(()) };
        let matches = matching(&all, &self.words);
        if matches.is_empty() {
            return self.review_spaces(&all, draft);
        }
        let caller = sys::user_id();
        let is_ours = |stat: &&Stat| account::owner_of(stat.pid) == Some(caller);
        if self.user.is_none() && matches.iter().any(is_ours) {
            draft.keys[USER.name()] = toml_edit::value(account::name_of(caller));
        }
        Ok(())
    }
}

impl Process {
    /// `alive` has the oldest first.
    fn judge(
        &self,
        alive: &[&Stat],
        all: &ProcessList,
        earlier: Option<&MatchesMemo>,
        attempt: &Attempt,
    ) -> anyhow::Result<Finding<MatchesMemo>> {
        let known = earlier.map(|earlier| &earlier.judged);
        let mut family = match earlier {
            Some(earlier) if earlier.judged.boot == *attempt.context.boot_id()? => {
                earlier.family.clone()
            }
            Some(earlier) => earlier.family.clone().after_reboot(),
            None => Family::default(),
        };
        let roles = family.sort_out(&family::relations_among(alive, all));
        let pids = |ids: &[ProcessId]| Vec::from_iter(ids.iter().map(|id| id.0));
        log::debug!(
            "check {}: the matching pids are daemons {:?}, orphaned workers {:?}, and \
             namesakes {:?}",
            attempt.name,
            pids(&roles.daemons),
            pids(&roles.leftovers),
            pids(&roles.namesakes)
        );
        let stats = |ids: Vec<ProcessId>| -> Vec<&Stat> {
            ids.iter().filter_map(|id| all.stat_of(id.0)).collect()
        };
        let Roles { daemons, leftovers, namesakes } = roles;
        let [daemons, leftovers, namesakes] = [daemons, leftovers, namesakes].map(stats);

        // A stopped daemon must not hide behind a running child that has the same arguments.
        let stopped = alive.iter().find(|stat| is_stopped(stat));
        let oldest = daemons.first().or(leftovers.first()).or(namesakes.first());
        let judged = stopped.or(oldest).unwrap_or(&alive[0]);
        let mut memo = daemon::identify(judged, known, attempt)?;
        // With `min_count`, a crash loop shows in the youngest of the instances that are required.
        if let Some(needed) = daemons.iter().take(self.count.least.unwrap_or(1)).next_back() {
            daemon::follow_turnover(needed, known, &mut memo, attempt);
        }
        let mut readings = vec![self.expected.judge(&self.quoted(), judged, &mut memo)?];
        if let (None, Some(oldest)) = (daemons.first(), oldest) {
            let role = if leftovers.is_empty() {
                "in a container"
            } else {
                "a worker that it left behind"
            };
            let (name, forget) = (daemon::describe(oldest), attempt.forget_command());
            readings.push(Reading::new(Verdict::Degraded, format!(
                "the daemon has died: what matches now is {name}, {role}. If that is the daemon, \
                 accept it with {forget}"
            )));
        }
        let mut missing = Vec::new();
        if self.count.is_limited() {
            let instances = daemons.iter().chain(&namesakes);
            let running = instances.filter(|stat| frozen_cgroup(stat.pid).is_none()).count();
            let count = self.count.judge(running, &self.quoted());
            missing = self.count.missing(running, &count);
            if missing.is_empty() {
                readings.push(count);
            }
        }
        let reading = together(readings).with_parts(missing);
        Ok(Finding::remembering(reading, MatchesMemo { judged: memo, family }))
    }

    fn quoted(&self) -> String {
        format!("\"{}\"", self.words.all.join(" "))
    }

    fn why_none(&self, of_other_users: &[&Stat]) -> String {
        let whose = self.user.as_ref().map(|user| format!(" of {user}")).unwrap_or_default();
        let reason = format!("no process{whose} matches {}", self.quoted());
        match of_other_users.iter().find_map(|stat| account::owner_of(stat.pid)) {
            Some(owner) => format!("{reason}, though one of {} does", account::name_of(owner)),
            None => reason,
        }
    }

    /// Several words in one pair of quotes are one argument, which no process has.
    fn review_spaces(&self, all: &ProcessList, draft: &mut Draft) -> anyhow::Result<()> {
        let apart: Vec<String> =
            self.words.all.join(" ").split_whitespace().map(String::from).collect();
        if apart.len() <= self.words.all.len() {
            return Ok(());
        }
        let flags = as_flags(&apart);
        if !matching(all, &Words::new(apart)).is_empty() {
            bail!(
                "no process has those words in one argument, but one has them as separate \
                 arguments. Write: {flags}"
            );
        }
        draft.warnings.push(format!(
            "a word with a space must match one whole argument. If several were meant, write {flags}"
        ));
        Ok(())
    }
}

/// The worst verdict, with the reasons of each reading that is bad, or of all if none is.
fn together(readings: Vec<Reading>) -> Reading {
    let readings = worst_first(readings, |reading| reading.verdict);
    let verdict = readings[0].verdict;
    let relevant = readings.iter().filter(|reading| reading.verdict.is_bad() == verdict.is_bad());
    Reading::with_reasons(verdict, relevant.flat_map(|reading| reading.reasons.iter()))
}

fn matching<'a>(all: &'a ProcessList, words: &Words) -> Vec<&'a Stat> {
    all.find(|process| {
        let runs_program =
            |name: &str| words::is_run_by(process.pid, words.all[0].as_ref(), name.as_ref());
        words.describe(process.cmdline(), || process.kernel_name(), runs_program)
    })
}

fn as_flags(words: &[String]) -> String {
    let quoted = words.iter().map(|word| shlex::try_quote(word).unwrap_or_default());
    if words.iter().any(|word| word.starts_with('-')) {
        quoted.map(|word| format!("--process={word}")).collect::<Vec<_>>().join(" ")
    } else {
        format!("--process {}", quoted.collect::<Vec<_>>().join(" "))
    }
}
