//! The locks of the state folder. A process can be stopped while it holds one, so nobody waits for
//! ever: after a time limit, the waiter breaks the lock.
//!
//! A holder whose `run.lock` or `state.lock` was broken has out-of-date knowledge, and must not write
//! it when it wakes. It could be stopped between any test of its lock and the write, so two rules
//! work together. A writer tests its lock after it has staged the new file, and before the rename.
//! Whoever breaks the lock then deletes the staged file. So either the test fails, or the rename
//! does, or the rename came before the new holder read the state.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fd_lock::RwLock;
use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, stat, utimensat};

use super::folder::{FALLBACK_STATE, Runtime, SLOT_CLAIM, STATE};
use crate::alert::ChannelId;
use crate::base::debug::OrLog;
use crate::base::moment::{MINUTE, span};
use crate::sys::clock;
use crate::sys::files::{self, PRIVATE};

const RUN_LOCK: &str = "run.lock";
const STATE_LOCK: &str = "state.lock";
/// The unit's `TimeoutStartSec`.
const LONGEST_RUN: Duration = MINUTE.saturating_mul(6);
/// A holder of `state.lock` may have to time out on the attention file, its log and the metrics.
const LONGEST_CHANGE: Duration = Duration::from_secs(15);
const LONGEST_SEND: Duration = Duration::from_secs(65);
const LONGEST_JOB_CHANGE: Duration = Duration::from_secs(5);
const BRIEF_WAIT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(5);
/// Long enough for a run that has just taken `run.lock` to record its start there.
const TIME_TO_RECORD_START: Duration = Duration::from_millis(200);

pub struct Locks {
    folder: PathBuf,
    runtime: Runtime,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// `run.lock`, if we hold it and could record our start in it.
    run: Option<PathBuf>,
    /// `state.lock` and its inode, while we hold it.
    state: Option<(PathBuf, u64)>,
    was_lost: bool,
    /// `state.lock` is stuck and cannot be deleted, so we no longer wait for it.
    goes_without: bool,
    /// The fault to report, if we broke the lock of an earlier run.
    stuck_run: Option<String>,
}

impl Locks {
    pub(super) fn new(folder: PathBuf, runtime: Runtime) -> Self {
        Self { folder, runtime, known: Mutex::default() }
    }

    /// Does `work` unless another run is in progress and still within its time.
    pub fn as_only_run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let Some((path, mut lock)) = self.open(RUN_LOCK) else { return Some(work()) };
        let held = lock.try_write();
        if is_taken(&held) {
            return self.break_if_overdue(&path).then(work);
        }
        self.known().run = RunStart::At(clock::awake())
            .write(&path)
            .or_log("record the run's start")
            .map(|()| path.clone());
        let result = work();
        RunStart::Unknown.write(&path).or_log("record the run's end");
        Some(result)
    }

    /// Does `work` while nobody else changes the state. Never wait for a check or a hook in it.
    pub fn changing_state<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut waiting: Option<(Option<u64>, Instant)> = None;
        while !self.known().goes_without
            && let Some((path, mut lock)) = self.open(STATE_LOCK)
        {
            let (inode, held) = (inode_of(&path).ok().flatten(), lock.try_write());
            if !is_taken(&held) {
                self.known().state = inode.map(|inode| (path, inode));
                let result = work();
                // Notice a loss now: once we let go of the lock, there is no inode to compare.
                let _ = self.ensure_not_lost();
                self.known().state = None;
                return result;
            }
            // A new file is a new holder: someone else has just replaced the stuck one.
            waiting.take_if(|(earlier, _)| *earlier != inode);
            if waiting.get_or_insert((inode, Instant::now())).1.elapsed() < LONGEST_CHANGE {
                sleep(POLL);
            } else {
                self.break_state_lock(&path);
                waiting = None;
            }
        }
        work()
    }

    /// Does `work` while nobody else sends on this channel, so that a job and a run do not both
    /// send the same notification. The wait for another sender leaves `work` at least half of the
    /// time until `deadline`.
    pub fn as_only_sender(&self, channel: &ChannelId, deadline: Instant, work: impl FnOnce()) {
        let longest = if self.known().stuck_run.is_some() { BRIEF_WAIT } else { LONGEST_SEND };
        let wait = longest.min(deadline.saturating_duration_since(Instant::now()) / 2);
        self.sending(channel, wait, |_| work());
    }

    /// Waits up to `wait` for another sender, and tells `work` whether that one is still at it.
    pub fn sending(&self, channel: &ChannelId, wait: Duration, work: impl FnOnce(bool)) {
        match self.open(&format!("{channel}.lock")) {
            Some((_, lock)) => within(wait, lock, work),
            None => work(false),
        }
    }

    /// Does `work` while nobody else changes this job's record. It waits for no run.
    pub fn changing_job<T>(
        &self,
        job: &str,
        before_waiting: impl FnOnce(),
        work: impl FnOnce() -> T,
    ) -> T {
        let Some((_, mut lock)) = self.open(&job_lock(job)) else { return work() };
        if is_taken(&lock.try_write()) {
            before_waiting();
        }
        within(LONGEST_JOB_CHANGE, lock, |_| work())
    }

    /// Fails if this run went on beside one that is stuck.
    pub fn ensure_no_stuck_run(&self) -> anyhow::Result<()> {
        self.known().stuck_run.clone().map_or(Ok(()), |cause| Err(anyhow::anyhow!(cause)))
    }

    /// Fails, from then on, once another process has broken a lock of ours.
    pub fn ensure_not_lost(&self) -> io::Result<()> {
        let mut known = self.known();
        let lost_run = known.run.as_deref().map(RunStart::read) == Some(RunStart::Broken);
        let is_replaced =
            |(path, ours): &(PathBuf, u64)| inode_of(path).is_ok_and(|now| now != Some(*ours));
        known.was_lost |= lost_run || known.state.as_ref().is_some_and(is_replaced);
        if known.was_lost {
            return Err(io::Error::other(
                "this process was held up for so long that others took over, so it records nothing \
                 more",
            ));
        }
        Ok(())
    }

    /// The next holder makes a new lock file, and the old holder sees that its own has gone.
    fn break_state_lock(&self, path: &Path) {
        self.known().goes_without = files::if_present(fs_err::remove_file(path)).is_err();
        for name in [STATE, FALLBACK_STATE, SLOT_CLAIM] {
            let staged = files::staged(&self.folder.join(name));
            // Where we cannot delete the file, the old holder cannot rename it either.
            self.runtime
                .remove(&files::name_of(&staged))
                .or_log("remove a stopped run's staged file");
            fs_err::remove_file(staged).or_log("remove a stopped run's staged file");
        }
    }

    /// Breaks `run.lock` if its holder is past its time, and says whether it did.
    fn break_if_overdue(&self, path: &Path) -> bool {
        let is_overdue = || match RunStart::read(path) {
            RunStart::At(start) => clock::awake().saturating_sub(start) > LONGEST_RUN,
            RunStart::Broken => true,
            RunStart::Unknown => {
                // The holder recorded no start, so its time counts from now.
                RunStart::At(clock::awake()).write(path).or_log("record the run's start");
                false
            }
        };
        if !is_overdue() {
            return false;
        }
        sleep(TIME_TO_RECORD_START);
        if !is_overdue() {
            return false;
        }
        RunStart::Broken.write(path).or_log("mark the run's lock as broken");
        self.known().stuck_run = Some(format!(
            "an earlier run is stopped or stuck, and has held its lock for over {}: resume it with \
             `fg`, or end it with `fuser -k {}`",
            span(LONGEST_RUN),
            path.display()
        ));
        true
    }

    /// `None` if neither folder can hold a lock file. The caller then works without the lock, since
    /// a doubled alert is better than none.
    fn open(&self, name: &str) -> Option<(PathBuf, RwLock<File>)> {
        let existing = |write| {
            files::open_regular(&self.folder.join(name), OpenOptions::new().read(true).write(write))
        };
        let created = |folder: &Path| {
            files::create_private_folder(folder)?;
            files::open_regular(
                &folder.join(name),
                OpenOptions::new().write(true).create(true).mode(PRIVATE),
            )
        };
        let at_home =
            existing(true).or_else(|_| created(&self.folder)).or_else(|_| existing(false));
        let file = at_home.or_else(|_| created(self.runtime.create()?)).ok()?;
        Some((file.path().to_owned(), RwLock::new(file)))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn job_lock(job: &str) -> String {
    format!("job.{job}.lock")
}

/// Does `work` under a lock on `file` itself.
pub(super) fn briefly<T>(file: &File, work: impl FnOnce() -> T) -> T {
    within(BRIEF_WAIT, RwLock::new(file), |_| work())
}

/// Does `work` under the lock, or without it if it is still taken after `longest_wait`. Its
/// argument is true in that case.
fn within<T>(
    longest_wait: Duration,
    mut lock: RwLock<impl AsFd>,
    work: impl FnOnce(bool) -> T,
) -> T {
    let limit = Instant::now() + longest_wait;
    loop {
        let held = lock.try_write();
        if !is_taken(&held) || Instant::now() > limit {
            return work(is_taken(&held));
        }
        sleep(POLL);
    }
}

fn is_taken<T>(attempt: &io::Result<T>) -> bool {
    matches!(attempt, Err(error) if error.kind() == ErrorKind::WouldBlock)
}

fn inode_of(path: &Path) -> io::Result<Option<u64>> {
    Ok(files::if_present(path.metadata())?.map(|found| found.ino()))
}

// When the holder of `run.lock` began, on the monotonic clock. It is kept as that file's
// modification time, which needs no room on a full disk and no write on a quiet run.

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
