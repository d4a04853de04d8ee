//! Works out which text of a log and of its rotated files has been read before.
//!
//! A renamed file keeps its inode, and its writer may add to it for a while. A file that is copied
//! and truncated keeps its inode too, but its text moves. So a mark has both an inode and digests.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::os::files;

/// Bytes in each digest.
const SAMPLE: u64 = 1024;

/// Seconds and nanoseconds, by the file system's clock.
pub type FileTime = (i64, i64);

/// A log, or a file beside it.
pub struct Opened {
    pub file: File,
    pub inode: u64,
    created: Option<SystemTime>,
    pub length: u64,
    pub modified: FileTime,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Live,
    /// It has a name that a rotation gives, such as `app.log.1`.
    Rotated,
    /// It has such a name with `.gz` after it.
    Compressed,
    /// It counts only if it has the text of a mark.
    Neighbour,
}

/// How far one file has been read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub inode: u64,
    /// A deleted file's inode is soon given to a new one, but this differs.
    created: Option<SystemTime>,
    pub was_live: bool,
    pub offset: u64,
    /// Digests of the first bytes, and of the last ones before the offset.
    head: String,
    tail: String,
}

impl Mark {
    /// Reads a text that cannot seek up to the offset, and says whether it is the marked one.
    pub fn pass_in(&self, text: &mut impl Read) -> io::Result<bool> {
        let mut head = vec![0; self.offset.min(SAMPLE) as usize];
        text.read_exact(&mut head)?;
        if files::digest(&head) != self.head {
            return Ok(false);
        }
        let (mut text, mut tail) = (head.as_slice().chain(text), vec![0; head.len()]);
        io::copy(&mut text.by_ref().take(self.offset - tail.len() as u64), &mut io::sink())?;
        text.read_exact(&mut tail)?;
        Ok(files::digest(&tail) == self.tail)
    }
}

impl Opened {
    pub fn new(file: File, role: Role) -> io::Result<Self> {
        let about = file.metadata()?;
        let modified = (about.mtime(), about.mtime_nsec());
        Ok(Self {
            file,
            inode: about.ino(),
            created: about.created().ok(),
            length: about.len(),
            modified,
            role,
        })
    }

    /// It fails if the file has been cut short since it was opened.
    pub fn mark(&self, offset: u64) -> io::Result<Mark> {
        let (head, tail) = (self.digest_before(offset.min(SAMPLE))?, self.digest_before(offset)?);
        Ok(Mark {
            inode: self.inode,
            created: self.created,
            was_live: self.role == Role::Live,
            offset,
            head,
            tail,
        })
    }

    pub fn bytes_before(&self, end: u64, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; end.min(most) as usize];
        self.file.read_exact_at(&mut bytes, end.saturating_sub(most)).map(|()| bytes)
    }

    fn digest_before(&self, end: u64) -> io::Result<String> {
        Ok(files::digest(&self.bytes_before(end, SAMPLE)?))
    }

    fn starts_as(&self, mark: &Mark) -> bool {
        self.digest_before(mark.offset.min(SAMPLE)).is_ok_and(|head| head == mark.head)
    }

    pub fn has_text_of(&self, mark: &Mark) -> bool {
        self.starts_as(mark) && self.digest_before(mark.offset).is_ok_and(|tail| tail == mark.tail)
    }

    fn is_copy_of(&self, mark: &Mark) -> bool {
        // We may have read on in the original between its copy and its truncation.
        let is_early_copy =
            self.role == Role::Rotated && self.length < mark.offset && self.starts_as(mark);
        let may_be = mark.offset > 0 && (self.role != Role::Live || mark.was_live);
        may_be && (is_early_copy || self.has_text_of(mark))
    }
}

/// For each file, where its new text starts, or `None` if it is not to be followed. The live file
/// comes first, and then the rotated ones from the newest. `newest` is the latest change seen last
/// time.
pub fn starts(files: &[Opened], marks: &[Mark], newest: FileTime) -> Vec<Option<u64>> {
    let mut free: Vec<&Mark> = marks.iter().collect();
    let mut take = |fits: &dyn Fn(&Mark) -> bool| {
        free.iter().position(|mark| fits(mark)).map(|index| free.remove(index))
    };
    let by_inode = |file: &Opened| {
        take(&|mark| {
            (mark.inode, mark.created) == (file.inode, file.created) && file.has_text_of(mark)
        })
    };
    let mut own: Vec<Option<&Mark>> = files.iter().map(by_inode).collect();
    for (file, own) in files.iter().zip(&mut own) {
        *own = own.or_else(|| take(&|mark| file.is_copy_of(mark)));
    }
    let still_live =
        files.iter().zip(&own).find(|(it, _)| it.role == Role::Live).and_then(|it| *it.1);
    let start = |(file, own): (&Opened, &Option<&Mark>)| match (own, file.role) {
        (Some(mark), _) => Some(mark.offset.min(file.length)),
        (None, Role::Live) => Some(0),
        (None, Role::Compressed | Role::Neighbour) => None,
        // The original is not truncated yet, and gives the same lines.
        (None, Role::Rotated) if still_live.is_some_and(|mark| file.is_copy_of(mark)) => None,
        // It was live for a while between two runs.
        (None, Role::Rotated) if file.modified > newest => Some(0),
        (None, Role::Rotated) => Some(file.length),
    };
    files.iter().zip(&own).map(start).collect()
}
