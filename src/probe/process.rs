//! Finds a daemon by its arguments.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Context;
use procfs::process::Stat;

use super::daemon::{self, Search};
use super::process_memo::ProcessMemo;

pub(super) fn find(words: &[String], known: Option<&ProcessMemo>) -> Search {
    let mut parents = HashMap::new();
    let mut matches = Vec::new();
    // A process that ends while we look is simply not there.
    for process in procfs::process::all_processes().context("cannot list processes")?.flatten() {
        let Ok(stat) = process.stat() else { continue };
        parents.insert(stat.pid, stat.ppid);
        // procfs refuses arguments that are not UTF-8.
        let arguments = std::fs::read(format!("/proc/{}/cmdline", stat.pid)).unwrap_or_default();
        // A zombie has no arguments left, so it is known only by having been seen alive.
        let was_it =
            known.is_some_and(|known| (known.pid, known.start_ticks) == (stat.pid, stat.starttime));
        if is_match(words, &stat.comm, &arguments) || (was_it && daemon::is_zombie(&stat)) {
            matches.push(stat);
        }
    }
    matches.retain(|stat| !belongs_to_this_run(stat, &parents));

    // A stopped daemon must not hide behind a running child that has the same arguments.
    let chosen = matches.into_iter().min_by_key(|stat| {
        (!daemon::is_stopped(stat), daemon::is_zombie(stat), stat.starttime, stat.pid)
    });
    let Some(stat) = chosen else {
        return daemon::absent(format!("no process matches \"{}\"", words.join(" ")));
    };
    let memo = daemon::identify(&stat, known)?;
    Ok(Ok((stat, memo)))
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

/// This process, its descendants, and orphans in the process group of one of its commands.
fn belongs_to_this_run(stat: &Stat, parents: &HashMap<i32, i32>) -> bool {
    let us = std::process::id().cast_signed();
    let lineage = std::iter::successors(Some(stat.pid), |pid| parents.get(pid).copied());
    lineage.take(parents.len()).any(|pid| pid == us) || parents.get(&stat.pgrp) == Some(&us)
}
