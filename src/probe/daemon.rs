//! Whether a process is really running, and running the code that is on disk.

pub(super) mod halt;
pub(super) mod users;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use procfs::ProcError;
use procfs::process::{Process, Stat};

use super::artifacts;
use super::attempt::{Attempt, Finding};
use super::process_memo::ProcessMemo;
use crate::moment::Moment;
use crate::os::clock;
use crate::verdict::{Reading, Verdict};

pub(super) fn judge(
    stat: &Stat,
    mut memo: ProcessMemo,
    artifacts: &[PathBuf],
) -> anyhow::Result<Finding> {
    let owner = users::owner_of(stat.pid).map(|uid| format!(" of {}", users::name_of(uid)));
    let name = format!("process {} ({}){}", stat.pid, stat.comm, owner.unwrap_or_default());
    let reading = if let Some(cause) = halt::cause(stat, &mut memo) {
        Reading::new(Verdict::Down, format!("{name} {cause}"))
    } else {
        match artifacts::changed(artifacts, stat.pid, memo.started, &mut memo.artifacts)? {
            changes if changes.is_empty() => {
                Reading::new(Verdict::Ok, format!("{name} has run since {}", memo.started.brief()))
            }
            changes => {
                let since = format!("process {} started at {}", stat.pid, memo.started);
                let reason = |change| format!("{change}, but {since}: it runs old code");
                Reading::with_reasons(Verdict::Degraded, changes.iter().map(reason))
            }
        }
    };
    Finding::remembering(reading, &memo)
}

/// `None` if there is no such process.
pub(super) fn stat_of(pid: i32) -> anyhow::Result<Option<Stat>> {
    match Process::new(pid).and_then(|process| process.stat()) {
        Ok(stat) => Ok(Some(stat)),
        Err(ProcError::NotFound(_)) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot look at process {pid}")),
    }
}

/// DOWN, unless the process may be there unseen.
pub(super) fn absent(reason: String) -> anyhow::Result<Finding> {
    ensure!(
        std::fs::metadata(Path::new("/proc/1/stat")).is_ok(),
        "{reason}, as far as can be seen: /proc hides other users' processes"
    );
    Ok(Reading::new(Verdict::Down, reason).into())
}

/// What we already know of this very process, or else a first sighting.
pub(super) fn identify(stat: &Stat, attempt: &Attempt) -> anyhow::Result<ProcessMemo> {
    let boot = attempt.context.boot_id()?.clone();
    if let Some(known) = attempt.memo::<ProcessMemo>().filter(|known| {
        (&known.boot, known.pid, known.start_ticks) == (&boot, stat.pid, stat.starttime)
    }) {
        return Ok(known);
    }
    Ok(ProcessMemo {
        boot,
        pid: stat.pid,
        start_ticks: stat.starttime,
        started: started(stat),
        pidfile_written: None,
        artifacts: BTreeMap::new(),
        held_at_switch: None,
    })
}

/// Rounded up to the kernel's next tick, so that a file written just before is never later.
fn started(stat: &Stat) -> Moment {
    let after_boot =
        Duration::from_millis((stat.starttime + 1) * 1000 / procfs::ticks_per_second() + 2);
    clock::booted().plus(after_boot)
}
