//! The ways in which a process can be there and yet not run.

use std::path::Path;

use procfs::process::{Process, Stat, StatFlags};

use crate::probe::common::process_memo::ProcessMemo;

/// Where version 2 is mounted: alone, or beside version 1.
const CGROUP_MOUNTS: [&str; 2] = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"];
const V1_FREEZER_MOUNT: &str = "/sys/fs/cgroup/freezer";

/// The end of a sentence about the process.
pub fn cause(stat: &Stat, memo: &mut ProcessMemo) -> Option<String> {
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

/// A process whose first thread has exited also shows as Z, while its other threads run on.
pub fn is_zombie(stat: &Stat) -> bool {
    matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1
}

pub fn is_stopped(stat: &Stat) -> bool {
    stat.state == 'T' || surviving_thread(stat).is_some_and(|thread| thread.state == 'T')
}

/// Of a process whose first thread has exited, one that has not.
pub fn surviving_thread(stat: &Stat) -> Option<Stat> {
    if stat.state != 'Z' || is_zombie(stat) {
        return None;
    }
    let threads = Process::new(stat.pid).ok()?.tasks().ok()?;
    threads.filter_map(|thread| thread.ok()?.stat().ok()).find(|thread| thread.state != 'Z')
}

pub fn is_kernel_thread(stat: &Stat) -> bool {
    stat.flags & StatFlags::PF_KTHREAD.bits() != 0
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
