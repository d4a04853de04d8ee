//! Finds a daemon by its arguments.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::artifacts::{self, ARTIFACTS};
use super::attempt::{Attempt, Finding};
use super::daemon::{self, halt};
use super::kind::{Kind, Probe, ReadProbe};
use super::process_list::Listed;
use super::process_memo::ProcessMemo;
use crate::keys::{Key, Section, Takes, values};

pub const KIND: Kind = Kind { key: PROCESS, options: &[&[ARTIFACTS]], read };

const PROCESS: Key = Key::new(
    "process",
    Takes::Texts("WORD"),
    "Watch the process with this program and these arguments; write --process=-x for an option",
);

#[derive(Debug)]
struct Process {
    words: Vec<String>,
    artifacts: Vec<PathBuf>,
}

fn read(section: &mut Section<'_>, home: &Path) -> ReadProbe {
    Ok(Box::new(Process {
        words: section.require(&PROCESS, |item| words(item, home))?,
        artifacts: artifacts::read(section, home)?,
    }))
}

fn words(item: &toml_edit::Item, home: &Path) -> Result<Vec<String>, String> {
    if item.as_str().is_some_and(|text| text.contains(' ')) {
        return Err("must list its words apart, such as [\"python3\", \"twatch.py\"]".to_owned());
    }
    values::words(item, home)
}

impl Probe for Process {
    fn look(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let known = attempt.memo::<ProcessMemo>().map(|known| (known.pid, known.start_ticks));
        let is_it = |Listed { stat, cmdline }: &&Listed| {
            // A zombie has no arguments left, so it is known only by having been seen alive.
            let was_it = known == Some((stat.pid, stat.starttime));
            is_match(&self.words, &stat.comm, cmdline) || (was_it && halt::is_zombie(stat))
        };
        let all = attempt.context.processes(attempt.ready)?;
        let matches = all
            .iter()
            .filter(is_it)
            .map(|process| &process.stat)
            .filter(|stat| !all.belongs_to_this_run(stat));

        // A stopped daemon must not hide behind a running child that has the same arguments.
        let chosen = matches.min_by_key(|stat| {
            (!halt::is_stopped(stat), halt::is_zombie(stat), stat.starttime, stat.pid)
        });
        let Some(stat) = chosen else {
            return daemon::absent(format!("no process matches \"{}\"", self.words.join(" ")));
        };
        daemon::judge(stat, daemon::identify(stat, attempt)?, &self.artifacts)
    }
}

/// The first word is the program. Each other is a whole argument, or an argument's file name.
fn is_match(words: &[String], kernel_name: &str, cmdline: &[u8]) -> bool {
    let is = |word: &String, argument: &[u8]| {
        let path = Path::new(std::ffi::OsStr::from_bytes(argument));
        word.as_bytes() == argument || path.file_name().is_some_and(|name| name == word.as_str())
    };
    let mut arguments = cmdline.split(|&byte| byte == 0);
    let (Some((program, rest)), Some(first)) = (words.split_first(), arguments.next()) else {
        return false;
    };
    // The kernel's name serves for a script run by its #! line, and a daemon that retitles itself.
    (is(program, first) || program == kernel_name)
        && rest.iter().all(|word| arguments.clone().any(|argument| is(word, argument)))
}
