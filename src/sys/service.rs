//! Distinguishes a run by the timer's service from a run by hand, without asking systemd.

use rustix::process::{getpgrp, getsid};

/// Whether the timer's service started this process, itself or through a wrapper.
pub fn is_this_process() -> bool {
    // A check or a hook that calls us is in the service too, but has a process group of its own.
    std::env::var_os("INVOCATION_ID").is_some()
        && getsid(None) == Ok(getpgrp())
        && std::fs::read_to_string("/proc/self/cgroup")
            .is_ok_and(|groups| groups.lines().any(|line| line.ends_with("/trackt-health.service")))
}
