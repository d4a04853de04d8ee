//! The state folder, and what is done when it takes no writes: first the reserve gives up its
//! room, then files spill into the runtime folder. A spilled copy is the newer one for as long
//! as it exists.

use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use fd_lock::RwLock;
use fs_err::OpenOptions;
use fs_err::os::unix::fs::OpenOptionsExt;

use super::ChannelId;
use crate::environment::Environment;
use crate::os::files::{self, Durability, MIB, PRIVATE};

pub const STATE: &str = "state.json";
pub const SLOT_CLAIM: &str = "attention_owned";
pub const LAST_RUN: &str = "last_run";
pub const ALERTS_LOG: &str = "alerts.log";
pub const HISTORY: &str = "history.jsonl";
pub const LAST_GOOD_CONFIG: &str = "config.last-good.toml";
pub const DISPLACED: &str = "displaced";
pub const LINGER_MARK: &str = "turned_on_lingering";
const RESERVE: &str = "reserve";
const RUN_LOCK: &str = "run.lock";
const STATE_LOCK: &str = "state.lock";

const RESERVE_SIZE: u64 = 256 * 1024;
const READ_LIMIT: u64 = 64 * MIB;

pub struct Folder {
    path: PathBuf,
    runtime: PathBuf,
}

pub enum Saved {
    Home,
    /// Only in the runtime folder, for this reason. It will not outlast a reboot.
    Spilled(String),
}

impl Folder {
    pub fn new(env: &Environment) -> Self {
        Self { path: env.state_folder(), runtime: env.runtime_folder() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn read(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        self.spilled(name).map_or_else(|| self.read_home(name), |bytes| Ok(Some(bytes)))
    }

    pub fn read_home(&self, name: &str) -> io::Result<Option<Vec<u8>>> {
        files::read(&self.file(name), READ_LIMIT)
    }

    /// Whether the state folder has exactly these bytes, and no newer copy is spilled.
    pub fn holds(&self, name: &str, bytes: &[u8]) -> bool {
        self.spilled(name).is_none()
            && self.read_home(name).is_ok_and(|found| found.as_deref() == Some(bytes))
    }

    pub fn spilled(&self, name: &str) -> Option<Vec<u8>> {
        files::read(&self.trusted_runtime().ok()?.join(name), READ_LIMIT).ok()?
    }

    /// Replaces a file atomically and durably.
    pub fn save(&self, name: &str, bytes: &[u8]) -> anyhow::Result<Saved> {
        self.write_or_spill(name, bytes, |path| {
            files::replace(path, bytes, PRIVATE, Durability::Synced)
        })
    }

    /// Writes JSON in place with one call. That needs no new block, and ext4 does not answer it
    /// with a flush, as it does a rename or a truncation.
    pub fn overwrite(&self, name: &str, json: &[u8]) -> anyhow::Result<Saved> {
        self.write_or_spill(name, json, |path| {
            let file = files::open_regular(
                path,
                OpenOptions::new().write(true).create(true).mode(PRIVATE),
            )?;
            let mut padded = json.to_vec();
            padded
                .resize(json.len().max((file.metadata()?.len() as usize).saturating_sub(1)), b' ');
            padded.push(b'\n');
            RwLock::new(file).write()?.write_all(&padded)
        })
    }

    /// Reads what [`Self::overwrite`] wrote, never half of it.
    pub fn read_overwritten(&self, name: &str) -> Option<Vec<u8>> {
        self.spilled(name).or_else(|| {
            let file = RwLock::new(
                files::open_regular(&self.file(name), OpenOptions::new().read(true)).ok()?,
            );
            let mut bytes = Vec::with_capacity(4096);
            (&*file.read().ok()?).take(READ_LIMIT).read_to_end(&mut bytes).ok()?;
            Some(bytes)
        })
    }

    pub fn spill(&self, name: &str, bytes: &[u8]) -> anyhow::Result<()> {
        create_private(&self.runtime)?;
        Ok(files::replace(&self.trusted_runtime()?.join(name), bytes, PRIVATE, Durability::Cached)?)
    }

    pub fn remove(&self, name: &str) -> anyhow::Result<()> {
        self.retrying(|| {
            files::if_present(fs_err::remove_file(self.file(name)))?;
            Ok(self.drop_spilled(name)?)
        })
    }

    /// Copies bytes that we cannot use to a name of their own. Doing it twice makes one copy.
    pub fn keep_aside(&self, name: &str, bytes: &[u8]) -> anyhow::Result<PathBuf> {
        let aside = self.aside(name, bytes);
        self.retrying(|| Ok(files::replace(&aside, bytes, PRIVATE, Durability::Synced)?))?;
        Ok(aside)
    }

    /// Where [`Self::keep_aside`] puts them.
    pub fn aside(&self, name: &str, bytes: &[u8]) -> PathBuf {
        self.file(&format!("{name}.kept-{}", files::digest(bytes)))
    }

    /// Gives a failed write the reserve's room, and one more try.
    pub fn retrying<T>(&self, mut write: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
        write().or_else(|_| {
            let _ = fs_err::remove_file(self.file(RESERVE));
            write()
        })
    }

    /// On a full disk this takes back what we did not use, before whatever filled the disk does.
    pub fn refill_reserve(&self) {
        let path = self.file(RESERVE);
        let missing = RESERVE_SIZE.saturating_sub(path.metadata().map_or(0, |found| found.len()));
        if missing > 0 {
            let file = files::open_regular(
                &path,
                OpenOptions::new().append(true).create(true).mode(PRIVATE),
            );
            let _ = file.and_then(|mut file| file.write_all(&vec![0; missing as usize]));
        }
    }

    /// Leaves the reserve alone, so that a full disk shows.
    pub fn try_writing(&self) -> io::Result<()> {
        let trial = self.file("trial");
        create_private(&self.path)?;
        files::replace(&trial, b"trial\n", PRIVATE, Durability::Synced)?;
        fs_err::remove_file(trial)
    }

    pub fn has_been_ours(&self) -> bool {
        [STATE, RESERVE].iter().any(|name| self.file(name).exists())
            || self.spilled(STATE).is_some()
    }

    /// For a folder that someone else made. A shared one such as /tmp is left as it is.
    pub fn make_private(&self) {
        const STICKY: u32 = 0o1000;
        if let Some(mode) =
            files::mode_of(&self.path).filter(|mode| mode & STICKY == 0 && mode & 0o077 != 0)
        {
            let _ = fs_err::set_permissions(&self.path, PermissionsExt::from_mode(mode & !0o077));
        }
    }

    /// Does `work` unless another run is in progress.
    pub fn as_only_run<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let mut lock = self.open_lock(RUN_LOCK);
        match lock.as_mut().map(RwLock::try_write) {
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => None,
            _held => Some(work()),
        }
    }

    /// Does `work` while nobody else sends on this channel, so that a job and a run do not both
    /// tell the same news. A sender that takes longer than a hook usually may is not waited for.
    pub fn as_only_sender(&self, channel: &ChannelId, work: impl FnOnce()) {
        const PATIENCE: Duration = Duration::from_secs(65);
        let (mut lock, began) = (self.open_lock(&format!("{channel}.lock")), Instant::now());
        loop {
            match lock.as_mut().map(RwLock::try_write) {
                Some(Err(error))
                    if error.kind() == io::ErrorKind::WouldBlock && began.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(10));
                }
                _held => return work(),
            }
        }
    }

    /// Does `work` while nobody else changes the state. Never wait for a check or a hook in it.
    pub fn locked<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut lock = self.open_lock(STATE_LOCK);
        let _held = lock.as_mut().map(RwLock::write);
        work()
    }

    /// With no lock to be had anywhere we go on without: a doubled alert beats none.
    fn open_lock(&self, name: &str) -> Option<RwLock<fs_err::File>> {
        let existing = |path: &Path, write| {
            files::open_regular(path, OpenOptions::new().read(true).write(write))
        };
        let created = |folder: &Path| {
            create_private(folder)?;
            files::open_regular(
                &folder.join(name),
                OpenOptions::new().write(true).create(true).mode(PRIVATE),
            )
        };
        let at_home = existing(&self.file(name), true)
            .or_else(|_| created(&self.path))
            .or_else(|_| existing(&self.file(name), false));
        let in_runtime =
            || create_private(&self.runtime).and_then(|()| created(self.trusted_runtime()?));
        at_home.or_else(|_| in_runtime()).ok().map(RwLock::new)
    }

    fn write_or_spill(
        &self,
        name: &str,
        bytes: &[u8],
        write: impl Fn(&Path) -> io::Result<()>,
    ) -> anyhow::Result<Saved> {
        let at_home = self.retrying(|| {
            write(&self.file(name))?;
            Ok(self.drop_spilled(name)?)
        });
        let Err(error) = at_home else { return Ok(Saved::Home) };
        let cause = format!("cannot write the state folder: {error:#}");
        self.spill(name, bytes).with_context(|| format!("{cause}; nor the runtime folder"))?;
        Ok(Saved::Spilled(cause))
    }

    fn drop_spilled(&self, name: &str) -> io::Result<()> {
        match self.trusted_runtime().map(|runtime| runtime.join(name)) {
            Ok(path) if path.exists() => fs_err::remove_file(path),
            _ => Ok(()),
        }
    }

    /// It may be under /dev/shm, where anyone could have made it, and it can hold a config.
    fn trusted_runtime(&self) -> io::Result<&Path> {
        let found = std::fs::symlink_metadata(&self.runtime)?;
        let ours =
            found.is_dir() && found.uid() == crate::os::user_id() && found.mode() & 0o077 == 0;
        let foreign = || {
            io::Error::other(format!(
                "{} is not a private folder of this user",
                self.runtime.display()
            ))
        };
        ours.then_some(self.runtime.as_path()).ok_or_else(foreign)
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
