//! Whether a process is really running, and running the code that is on disk.

pub mod halt;
pub mod turnover;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use procfs::ProcError;
use procfs::process::{Process, Stat};
use serde::{Deserialize, Serialize};

use self::turnover::Turnover;
use super::artifacts::{self, ARTIFACTS, Originals};
use super::process_memo::ProcessMemo;
use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::moment::Moment;
use crate::base::verdict::{Reading, Verdict};
use crate::probe::attempt::{Attempt, Finding};
use crate::sys::{account, clock};

pub const KEYS: &[Key] = &[ARTIFACTS, SHORT_LIVED];

const SHORT_LIVED: Key = Key::new(
    "short_lived",
    Takes::Switch,
    "The process is meant to restart often, so do not report a crash loop",
);

/// A pid and a start tick, which within one boot mean one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProcessId(pub i32, pub u64);

impl ProcessId {
    pub fn of(stat: &Stat) -> Self {
        Self(stat.pid, stat.starttime)
    }
}

/// What `pidfile` and `process` ask of the daemon that they have found.
#[derive(Debug)]
pub struct Expectations {
    artifacts: Vec<PathBuf>,
    is_short_lived: bool,
}

impl Expectations {
    pub fn read(section: &mut Section<'_>, home: &Path) -> Result<Self, ConfigError> {
        Ok(Self {
            artifacts: artifacts::read(section, home)?,
            is_short_lived: section.take(&SHORT_LIVED, values::boolean)?.unwrap_or(false),
        })
    }

    /// `watched` names the daemon as the check does. Its own name may be only its interpreter's.
    pub fn judge(
        &self,
        watched: &str,
        stat: &Stat,
        memo: &mut ProcessMemo,
    ) -> anyhow::Result<Reading> {
        let name = describe(stat);
        if let Some(cause) = halt::cause(stat, memo) {
            return Ok(Reading::new(Verdict::Down, format!("{name} {cause}")));
        }
        let (pid, started) = (stat.pid, memo.started);
        let changes = artifacts::changed(&self.artifacts, pid, started, &mut memo.artifacts)?;
        let old_code =
            |change| format!("{change}, but process {pid} started at {started}: it runs old code");
        let mut faults: Vec<_> = changes.iter().map(old_code).collect();
        if !self.is_short_lived && memo.turnover.as_ref().is_some_and(Turnover::is_loop) {
            faults.push(format!(
                "{watched} keeps restarting: it had a new pid at each of the last three runs. If \
                 it is meant to, set short_lived = true"
            ));
        }
        Ok(match faults.is_empty() {
            true => Reading::new(Verdict::Ok, format!("{name} has run since {}", started.brief())),
            false => Reading::with_reasons(Verdict::Degraded, faults),
        })
    }
}

pub fn describe(stat: &Stat) -> String {
    let owner = account::owner_of(stat.pid).map(|uid| format!(" of {}", account::name_of(uid)));
    format!("process {} ({}){}", stat.pid, stat.comm, owner.unwrap_or_default())
}

/// Counts `stat` as new if the last run found another process.
pub fn follow_turnover(stat: &Stat, memo: &mut ProcessMemo, attempt: &Attempt) {
    let known = attempt.memo::<ProcessMemo>().filter(|known| known.boot == memo.boot);
    let earlier = known.and_then(|known| known.turnover);
    let clock = attempt.context.clock();
    memo.turnover = Some(Turnover::after(earlier.as_ref(), ProcessId::of(stat), &clock));
}

/// `None` if there is no such process.
pub fn stat_of(pid: i32) -> anyhow::Result<Option<Stat>> {
    match Process::new(pid).and_then(|process| process.stat()) {
        Ok(stat) => Ok(Some(stat)),
        Err(ProcError::NotFound(_)) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot look at process {pid}")),
    }
}

/// DOWN for a process that was not found, or UNPARSEABLE if /proc could be hiding it.
pub fn absent(reason: String) -> anyhow::Result<Finding> {
    ensure!(
        std::fs::metadata(Path::new("/proc/1/stat")).is_ok(),
        "{reason}, as far as can be seen: /proc hides other users' processes"
    );
    Ok(Reading::new(Verdict::Down, reason).into())
}

/// What we already know of this very process, or else a first sighting.
pub fn identify(stat: &Stat, attempt: &Attempt) -> anyhow::Result<ProcessMemo> {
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
        artifacts: Originals::new(),
        held_at_switch: None,
        turnover: None,
    })
}

/// Rounded up to the kernel's next tick, so that a file written just before is never later.
fn started(stat: &Stat) -> Moment {
    let after_boot =
        Duration::from_millis((stat.starttime + 1) * 1000 / procfs::ticks_per_second() + 2);
    clock::booted().plus(after_boot)
}
