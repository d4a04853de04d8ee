//! Finds a daemon by its pid file.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;

use super::daemon::{self, Search};
use super::process_memo::ProcessMemo;
use crate::moment::Moment;
use crate::os::files::{self, MIB};
use crate::text;
use crate::verdict::{Reading, Verdict};

/// Some file systems keep whole seconds.
const TIMESTAMP_SLACK: Duration = Duration::from_millis(1050);

pub(super) fn find(path: &Path, known: Option<&ProcessMemo>) -> Search {
    let shown = path.display();
    let Some(bytes) = files::read(path, MIB)? else {
        return Ok(Err(Reading::new(Verdict::Down, format!("the pid file {shown} is missing"))));
    };
    let written = Moment::from(fs_err::metadata(path)?.modified()?);
    // Some daemons, PostgreSQL for one, write more lines below the pid.
    let text = text::decode(&bytes);
    let word =
        text.split_whitespace().next().with_context(|| format!("the pid file {shown} is empty"))?;
    let pid = word.parse().ok().filter(|&pid: &i32| pid > 0);
    let pid = pid.with_context(|| {
        format!("the pid file {shown} holds \"{}\", which is not a process id", text::cut(word, 40))
    })?;
    let Some(stat) = daemon::stat_of(pid)? else {
        return daemon::absent(format!("process {pid}, named in {shown}, is gone"));
    };

    let mut memo = daemon::identify(&stat, known)?;
    let reused =
        match known.filter(|known| (known.pid, known.pidfile_written) == (pid, Some(written))) {
            // We have seen whom this very file meant, so no clock comes into it.
            Some(known) => *known != memo,
            None => began(&memo) > written.plus(TIMESTAMP_SLACK),
        };
    if reused {
        let reason = format!(
            "pid {pid} was reused: it now belongs to a later process ({}), started {}, \
             and {shown} was written {written}",
            stat.comm, memo.started
        );
        return Ok(Err(Reading::new(Verdict::Down, reason)));
    }
    memo.pidfile_written = Some(written);
    Ok(Ok((stat, memo)))
}

/// A forward clock step makes a process seem younger than its pid file. Its folder in /proc is
/// stamped when anyone first looks, which may have been before the step.
fn began(process: &ProcessMemo) -> Moment {
    let first_look =
        std::fs::metadata(format!("/proc/{}", process.pid)).and_then(|found| found.modified());
    first_look.map_or(process.started, |first_look| process.started.min(first_look.into()))
}
