//! Whether a process is really running, and running the code that is on disk.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use procfs::ProcError;
use procfs::process::{Process, Stat};
use serde::{Deserialize, Serialize};

use super::artifacts::{self, ARTIFACTS, Originals};
use crate::alert::{Clock, Remembered};
use crate::base::keys::{ConfigError, Key, KeyInfo, Section};
use crate::base::moment::Moment;
use crate::base::verdict::{Reading, Verdict};
use crate::probe::contract::Attempt;
use crate::sys::processes::{is_kernel_thread, is_stopped, is_zombie};
use crate::sys::{account, clock};

pub const KEYS: &[KeyInfo] = &[ARTIFACTS.info, SHORT_LIVED.info];

const SHORT_LIVED: Key<bool> = Key::switch(
    "short_lived",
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
    pub fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            artifacts: artifacts::read(section)?,
            is_short_lived: section.get(&SHORT_LIVED)?,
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
        if let Some(cause) = halt_of(stat, memo) {
            return Ok(Reading::new(Verdict::Down, format!("{name} {cause}")));
        }
        let (pid, started) = (stat.pid, memo.started);
        let changes = artifacts::changed(&self.artifacts, pid, started, &mut memo.artifacts)?;
        let old_code = |change| {
            format!("{change}, but process {pid} started at {}: it runs old code", started.brief())
        };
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

/// Counts `stat` as new if the last timer run found another process. A person who restarts a daemon
/// may well `check` it each time, so other commands count nothing.
pub fn follow_turnover(
    stat: &Stat,
    known: Option<&ProcessMemo>,
    memo: &mut ProcessMemo,
    attempt: &Attempt,
) {
    let known = known.filter(|known| known.boot == memo.boot);
    let earlier = known.and_then(|known| known.turnover.as_ref());
    let clock = attempt.context.clock();
    memo.turnover = Some(match earlier {
        Some(earlier) if !attempt.context.is_timer_run => earlier.between_runs(&clock),
        _ => Turnover::after(earlier, ProcessId::of(stat), &clock),
    });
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
pub fn absent(reason: String) -> anyhow::Result<Reading> {
    ensure!(
        std::fs::metadata(Path::new("/proc/1/stat")).is_ok(),
        "{reason}, as far as can be seen: /proc hides other users' processes"
    );
    Ok(Reading::new(Verdict::Down, reason))
}

/// What we already know of this very process, or else a first sighting.
pub fn identify(
    stat: &Stat,
    known: Option<&ProcessMemo>,
    attempt: &Attempt,
) -> anyhow::Result<ProcessMemo> {
    let boot = attempt.context.boot_id()?.clone();
    if let Some(known) = known.filter(|known| {
        (&known.boot, known.pid, known.start_ticks) == (&boot, stat.pid, stat.starttime)
    }) {
        return Ok(known.clone());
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

/// Where version 2 is mounted: alone, or beside version 1.
const CGROUP_MOUNTS: [&str; 2] = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"];
const V1_FREEZER_MOUNT: &str = "/sys/fs/cgroup/freezer";

/// How a process is there and yet does not run, as the end of a sentence about it.
pub fn halt_of(stat: &Stat, memo: &mut ProcessMemo) -> Option<String> {
    let earlier = std::mem::replace(&mut memo.held_at_switch, switches_while_held(stat));
    let has_not_run_since = earlier.is_some() && earlier == memo.held_at_switch;
    if is_zombie(stat) {
        Some("is a zombie: it has exited, and its parent has not noticed".to_owned())
    } else if is_stopped(stat) {
        Some("is stopped, as by SIGSTOP".to_owned())
    } else if let Some(group) = frozen_cgroup(stat.pid) {
        Some(format!("is frozen, with its cgroup {group}"))
    } else if has_not_run_since {
        let how = if stat.state == 't' { "stopped under a tracer" } else { "stuck in the kernel" };
        Some(format!("is {how}, and has not run since it was last checked"))
    } else {
        None
    }
}

/// A process that strace follows, or that waits for a busy disk, is often seen held. Only its count
/// of context switches tells whether it ran in between. Some kernel threads idle in state D.
fn switches_while_held(stat: &Stat) -> Option<u64> {
    if !matches!(stat.state, 't' | 'D') || is_kernel_thread(stat) {
        return None;
    }
    let status = Process::new(stat.pid).ok()?.status().ok()?;
    Some(status.voluntary_ctxt_switches? + status.nonvoluntary_ctxt_switches?)
}

/// A frozen process shows as asleep. Only its cgroup says that it is frozen.
pub fn frozen_cgroup(pid: i32) -> Option<String> {
    let groups = Process::new(pid).ok()?.cgroups().ok()?;
    let frozen = groups.into_iter().find(|group| {
        let has_line = |mount: &str, file: &str, wanted: &str| {
            let path = Path::new(mount).join(group.pathname.trim_start_matches('/')).join(file);
            std::fs::read_to_string(path).is_ok_and(|text| text.lines().any(|line| line == wanted))
        };
        if group.hierarchy == 0 {
            CGROUP_MOUNTS.iter().any(|mount| has_line(mount, "cgroup.events", "frozen 1"))
        } else {
            group.controllers.iter().any(|controller| controller == "freezer")
                && has_line(V1_FREEZER_MOUNT, "freezer.state", "FROZEN")
        }
    });
    frozen.map(|group| group.pathname)
}

/// This many new processes in a row are a loop.
const LOOP: u32 = 3;

/// Notices a crash loop: a daemon that is alive at each run, but never the same process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turnover {
    process: ProcessId,
    /// How many runs in a row have found a new process, and when the last of them was.
    new_in_a_row: Option<(u32, Moment)>,
}

impl Turnover {
    /// `earlier` must be of this boot.
    pub fn after(earlier: Option<&Self>, process: ProcessId, clock: &Clock) -> Self {
        let now = clock.now();
        let count = earlier.filter(|earlier| earlier.process != process).and_then(|earlier| {
            match earlier.new_in_a_row {
                // A check with a long `every` may see a new process at each run of a healthy daemon.
                Some((count, at)) => (now.apart(at) <= clock.stale_after()).then_some(count + 1),
                None => clock.gap_since().is_none().then_some(1),
            }
        });
        Self { process, new_in_a_row: count.map(|count| (count.min(LOOP), now)) }
    }

    /// The count stands for as long as the next run could add to it.
    fn between_runs(&self, clock: &Clock) -> Self {
        let is_recent = |&(_, at): &(u32, Moment)| clock.now().apart(at) <= clock.stale_after();
        Self { process: self.process, new_in_a_row: self.new_in_a_row.filter(is_recent) }
    }

    pub fn is_loop(&self) -> bool {
        self.new_in_a_row.is_some_and(|(count, _)| count >= LOOP)
    }
}

/// A process as first seen. Comparing with this needs no wall clock, so a step cannot upset it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessMemo {
    pub boot: String,
    pub pid: i32,
    pub start_ticks: u64,
    pub started: Moment,
    pub pidfile_written: Option<Moment>,
    pub artifacts: Originals,
    /// Its count of context switches, if a tracer or the kernel held it at the last reading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_at_switch: Option<u64>,
    #[serde(default)]
    pub turnover: Option<Turnover>,
}

impl Remembered for ProcessMemo {
    const TAG: &str = "process";
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::alert::State;
    use crate::base::moment::{HostTime, MINUTE};

    /// For each run, its minute and its pid. An `L` is a run that finds a loop.
    fn loops(runs: &[(u32, i32)]) -> String {
        let (mut last_run, mut turnover) = (Default::default(), None);
        let run = |&(minute, pid): &(u32, i32)| {
            let wall = Moment::default().plus(minute * MINUTE);
            let host = HostTime { wall, ..HostTime::default() };
            let clock = Clock::new(host, &last_run, &State::default(), 20 * MINUTE);
            last_run = clock.last_run();
            let after = Turnover::after(turnover.as_ref(), ProcessId(pid, 0), &clock);
            if turnover.insert(after).is_loop() { 'L' } else { '.' }
        };
        runs.iter().map(run).collect()
    }

    #[test]
    fn a_loop_is_three_new_processes_in_runs_that_are_close_together() {
        assert_eq!(loops(&[(0, 1), (5, 2), (10, 3), (15, 4), (20, 5), (25, 5)]), "...LL.");
        assert_eq!(loops(&[(0, 1), (5, 2), (10, 3), (15, 3), (20, 4), (25, 5)]), "......");
        assert_eq!(loops(&[(0, 1), (60, 2), (65, 3), (70, 4), (75, 5)]), "....L");
        assert_eq!(loops(&[(0, 1), (5, 2), (10, 3), (70, 4), (75, 5)]), ".....");
    }
}
