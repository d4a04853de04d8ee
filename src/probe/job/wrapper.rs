//! Identifies the `trackt-health job` process of a run, so that others can tell if it was killed.

use std::os::unix::fs::MetadataExt;

use procfs::ProcError;
use procfs::process::{Process, all_processes};
use serde::{Deserialize, Serialize};

use crate::sys::clock;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wrapper {
    pub boot: String,
    pub pid_namespace: u64,
    pub pid: i32,
    /// Distinguishes this process from a later one with the same pid.
    pub start_tick: u64,
}

impl Wrapper {
    pub fn this_process() -> anyhow::Result<Self> {
        let stat = Process::myself()?.stat()?;
        Ok(Self {
            boot: clock::boot_id()?,
            pid_namespace: fs_err::metadata("/proc/self/ns/pid")?.ino(),
            pid: stat.pid,
            start_tick: stat.starttime,
        })
    }

    /// Whether this wrapper has ended, as far as the process `observer` can see.
    pub fn is_gone(&self, observer: &Self) -> bool {
        if self.boot != observer.boot {
            return true;
        }
        let is_it = |process: Process| {
            let stat = process.stat()?;
            Ok(stat.starttime == self.start_tick && !matches!(stat.state, 'Z' | 'X'))
        };
        if self.pid_namespace != observer.pid_namespace {
            // The wrapper is in a container and recorded its pid there, so only its start can
            // match.
            let Ok(mut all) = all_processes() else { return false };
            return !all.any(|process| process.and_then(is_it).unwrap_or(false));
        }
        matches!(Process::new(self.pid).and_then(is_it), Ok(false) | Err(ProcError::NotFound(_)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_is_known_by_more_than_its_pid() {
        let me = || Wrapper::this_process().unwrap();
        let cases = [
            ("itself", me(), false),
            ("in a container", Wrapper { pid_namespace: 1, pid: i32::MAX, ..me() }, false),
            ("before a boot", Wrapper { boot: "another".to_owned(), ..me() }, true),
            ("its pid reused", Wrapper { start_tick: u64::MAX, ..me() }, true),
            ("no such pid", Wrapper { pid: i32::MAX, ..me() }, true),
            (
                "gone from a container",
                Wrapper { pid_namespace: 1, start_tick: u64::MAX, ..me() },
                true,
            ),
        ];
        for (case, wrapper, is_gone) in cases {
            assert_eq!(wrapper.is_gone(&me()), is_gone, "{case}");
        }
    }
}
