//! A private folder in memory, for files that the state folder will not take.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::sys::files::{self, Durability, MIB, PRIVATE};

pub(super) const READ_LIMIT: u64 = 64 * MIB;

#[derive(Clone)]
pub(super) struct Runtime(pub PathBuf);

impl Runtime {
    /// The copy of `original`, unless that was written later. A user has one runtime folder while
    /// logged in and another while not, so an old copy can turn up at any time.
    pub fn read(&self, name: &str, original: &Path) -> io::Result<Option<Vec<u8>>> {
        let Some(copy) = self.existing(name)? else { return Ok(None) };
        let copied = fs_err::metadata(&copy)?.modified()?;
        let is_outdated = modified(original).is_some_and(|written| written > copied);
        if is_outdated { Ok(None) } else { files::read(&copy, READ_LIMIT) }
    }

    /// `guard` is that of [`files::replace_guarded`].
    pub fn write(
        &self,
        name: &str,
        original: &Path,
        bytes: &[u8],
        guard: impl Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        let copy = self.create()?.join(name);
        files::replace_guarded(&copy, bytes, PRIVATE, Durability::Cached, guard)?;
        // The copy must count as newer than the original, even if the clock was set back.
        match modified(original).filter(|&written| Some(written) > modified(&copy)) {
            Some(written) => fs_err::File::open(&copy)?.file().set_modified(written),
            None => Ok(()),
        }
    }

    pub fn list(&self) -> io::Result<Option<Vec<PathBuf>>> {
        if self.is_ours()? { files::list_own(&self.0) } else { Ok(None) }
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        self.existing(name)?.map_or(Ok(()), fs_err::remove_file)
    }

    pub fn create(&self) -> io::Result<&Path> {
        files::create_private_folder(&self.0)?;
        if !self.is_ours()? {
            let message = format!("{} is not a private folder of this user", self.0.display());
            return Err(io::Error::other(message));
        }
        Ok(&self.0)
    }

    fn existing(&self, name: &str) -> io::Result<Option<PathBuf>> {
        let path = self.0.join(name);
        Ok((self.is_ours()? && path.try_exists()?).then_some(path))
    }

    /// Whether the folder is ours and private. It may be under /dev/shm, where another user could
    /// have made it to plant a config with commands in it.
    fn is_ours(&self) -> io::Result<bool> {
        match files::if_present(fs_err::symlink_metadata(&self.0)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(false),
            found => Ok(found?.is_some_and(|found| {
                found.is_dir() && found.uid() == crate::sys::user_id() && found.mode() & 0o077 == 0
            })),
        }
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    files::retry_once(|| file.metadata()?.modified()).ok()
}
