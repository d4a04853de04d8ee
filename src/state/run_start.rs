//! When the holder of `run.lock` began, on the monotonic clock. It is kept as that file's
//! modification time, which needs no room on a full disk and no write on a quiet run.

use std::io;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, stat, utimensat};

use crate::os::clock;

const UNKNOWN: u64 = 0;
const OVERTAKEN: u64 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RunStart {
    Unknown,
    At(Duration),
    /// So long ago that a later run has gone on without it.
    Overtaken,
}

impl RunStart {
    pub fn read(lock: &Path) -> Self {
        match stat(lock).ok().and_then(|found| u64::try_from(found.st_mtime).ok()) {
            Some(OVERTAKEN) => Self::Overtaken,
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
            Self::Overtaken => OVERTAKEN,
            Self::At(start) => start.as_secs().max(OVERTAKEN + 1),
        };
        let times = Timestamps {
            last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
            last_modification: Timespec { tv_sec: seconds.cast_signed(), tv_nsec: 0 },
        };
        Ok(utimensat(CWD, lock, &times, AtFlags::empty())?)
    }
}
