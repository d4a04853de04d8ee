//! Finds a daemon by its arguments.

pub(super) mod interpreter;
mod program;
mod words;

use std::path::Path;

use anyhow::bail;
use procfs::process::Stat;
use toml_edit::Item;

use self::words::Words;
use super::attempt::{Attempt, Finding};
use super::context::Context;
use super::daemon::halt::{is_stopped, is_zombie};
use super::daemon::{self, Expectations, users};
use super::kind::{Draft, Kind, Probe, ReadProbe};
use super::process_list::ProcessList;
use super::process_memo::ProcessMemo;
use crate::keys::{Key, Section, Takes, values};
use crate::os;
use crate::verdict::{Reading, Verdict};

pub const KIND: Kind = Kind { key: PROCESS, options: &[&[USER], daemon::KEYS], read };

const PROCESS: Key = Key::new(
    "process",
    Takes::Texts("WORD"),
    "Watch the process with this program and these arguments; write --process=-x for an option",
);
const USER: Key = Key::new("user", Takes::Text("NAME"), "Count only this user's processes");

#[derive(Debug)]
struct Process {
    words: Words,
    user: Option<String>,
    expected: Expectations,
}

fn read(section: &mut Section<'_>, home: &Path) -> ReadProbe {
    Ok(Box::new(Process {
        words: Words::new(section.require(&PROCESS, |item| words(item, home))?),
        user: section.take(&USER, name_or_uid)?,
        expected: Expectations::read(section, home)?,
    }))
}

fn words(item: &Item, home: &Path) -> Result<Vec<String>, String> {
    if item.as_str().is_some_and(|text| text.contains(' ')) {
        return Err("must list its words apart, such as [\"python3\", \"twatch.py\"]".to_owned());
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
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let uid = self.user.as_deref().map(users::uid_of).transpose()?;
        let all = attempt.context.processes(attempt.ready)?;
        let mut matches = matching(&all, &self.words);
        // A zombie has no arguments left, so it is known only by having been seen alive.
        matches.extend(attempt.memo::<ProcessMemo>().and_then(|known| {
            let stat = all.stat_of(known.pid)?;
            (stat.starttime == known.start_ticks && is_zombie(stat)).then_some(stat)
        }));

        // A stopped daemon must not hide behind a running child that has the same arguments.
        let chosen = matches
            .iter()
            .filter(|stat| uid.is_none() || users::owner_of(stat.pid) == uid)
            .min_by_key(|stat| (!is_stopped(stat), is_zombie(stat), stat.starttime, stat.pid));
        match chosen {
            Some(stat) => {
                let mut memo = daemon::identify(stat, attempt)?;
                daemon::follow_turnover(stat, &mut memo, attempt);
                Finding::remembering(self.expected.judge(stat, &mut memo)?, &memo)
            }
            // /proc never hides our own processes.
            None if uid == Some(os::user_id()) => {
                Ok(Reading::new(Verdict::Down, self.why_none(&matches)).into())
            }
            None => daemon::absent(self.why_none(&matches)),
        }
    }

    fn review(&self, draft: &mut Draft, context: &Context) -> anyhow::Result<()> {
        self.user.as_deref().map(users::uid_of).transpose()?;
        // Where the processes cannot be listed, the first try says so.
        let Ok(all) = context.processes(std::time::Instant::now()) else { return Ok(()) };
        let matches = matching(&all, &self.words);
        if matches.is_empty() {
            return self.review_spaces(&all, draft);
        }
        let caller = os::user_id();
        let is_ours = |stat: &&Stat| users::owner_of(stat.pid) == Some(caller);
        if self.user.is_none() && matches.iter().any(is_ours) {
            draft.keys[USER.name] = toml_edit::value(users::name_of(caller));
        }
        Ok(())
    }
}

impl Process {
    fn why_none(&self, of_other_users: &[&Stat]) -> String {
        let whose = self.user.as_ref().map(|user| format!(" of {user}")).unwrap_or_default();
        let reason = format!("no process{whose} matches \"{}\"", self.words.all.join(" "));
        match of_other_users.iter().find_map(|stat| users::owner_of(stat.pid)) {
            Some(owner) => format!("{reason}, though one of {} does", users::name_of(owner)),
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
                "no process has those words in one argument, but one has them apart. Write: {flags}"
            );
        }
        draft.warnings.push(format!(
            "a word with a space must match one whole argument. If several were meant, write {flags}"
        ));
        Ok(())
    }
}

fn matching<'a>(all: &'a ProcessList, words: &Words) -> Vec<&'a Stat> {
    all.find(|process| {
        let runs_program =
            |name: &str| program::is_run_by(process.pid, words.all[0].as_ref(), name.as_ref());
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
