//! When the holder of `run.lock` began, on the monotonic clock. It is kept as that file's
//! modification time, which needs no room on a full disk and no write on a quiet run.

use std::io;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, stat, utimensat};

use crate::sys::clock;

const UNKNOWN: u64 = 0;
const BROKEN: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RunStart {
    Unknown,
    At(Duration),
    /// The holder took so long that a later run broke the lock and went on without it.
    Broken,
}

impl RunStart {
    pub fn read(lock: &Path) -> Self {
        match stat(lock).ok().and_then(|found| u64::try_from(found.st_mtime).ok()) {
            Some(BROKEN) => Self::Broken,
            // A later one is a time of day, or of another boot.
            Some(seconds) if seconds != UNKNOWN && seconds <= clock::awake().as_secs() => {
                Self::At(Duration::from_secs(seconds))
            }
            _ => Self::Unknown,
        }
    }

    pub fn write(self, lock: &Path) -> io::Result<()> {
        let seconds = match self {
            Self::Unknown => UNKNOWN,
            Self::Broken => BROKEN,
            Self::At(start) => start.as_secs().max(BROKEN + 1),
        };
        let times = Timestamps {
            last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
            last_modification: Timespec { tv_sec: seconds.cast_signed(), tv_nsec: 0 },
        };
        Ok(utimensat(CWD, lock, &times, AtFlags::empty())?)
    }
}
