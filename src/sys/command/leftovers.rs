//! What a hook leaves running. Some mailers exit 0 at once, and deliver in the background.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, getpid, set_child_subreaper, wait, waitpgid};

use crate::base::debug::OrLog;

const GRACE: Duration = Duration::from_secs(20);
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The latest end of any hook's grace.
static GRACE_ENDS: Mutex<Option<Instant>> = Mutex::new(None);

pub enum Leftovers {
    Ended,
    /// One was still in its hook's process group at the end of the grace.
    Killed,
    /// One has left that group, and lasts as long as the service does.
    Running,
}

/// Makes orphans our children, so that we can wait for them.
pub(super) fn adopt() {
    set_child_subreaper(Some(getpid())).or_log("adopt a hook's children");
}

/// For a hook that has just succeeded. Gives the end of its grace.
pub(super) fn start_grace(deadline: Instant) -> Instant {
    let end = deadline.min(Instant::now() + GRACE);
    let mut latest = GRACE_ENDS.lock().unwrap_or_else(PoisonError::into_inner);
    *latest = latest.max(Some(end));
    end
}

/// Call it only once the group's leader has been reaped.
pub(super) fn has_members(group: Pid) -> bool {
    let mut ended = std::iter::repeat_with(|| waitpgid(group, WaitOptions::NOHANG));
    matches!(ended.find(|child| !matches!(child, Ok(Some(_)))), Some(Ok(None)))
}

/// Waits out the grace of processes that have left their hook's group, which systemd ends with the
/// service. Call it when no command is running, since it reaps every child.
pub fn await_detached() -> Leftovers {
    let Some(end) = *GRACE_ENDS.lock().unwrap_or_else(PoisonError::into_inner) else {
        return Leftovers::Ended;
    };
    loop {
        match wait(WaitOptions::NOHANG) {
            Err(_no_children) => return Leftovers::Ended,
            Ok(Some((_, status))) if status.terminating_signal() == Some(Signal::KILL.as_raw()) => {
                return Leftovers::Killed;
            }
            Ok(Some(_)) => {}
            // One that was killed at the end of the grace takes a moment to die.
            Ok(None) if Instant::now() >= end + super::TIME_TO_DIE => return Leftovers::Running,
            Ok(None) => std::thread::sleep(POLL_INTERVAL),
        }
    }
}
