//! A regular file that gets the job's stderr. The job writes to it itself, so that it meets a full
//! disk as it would unwrapped, and we read back what it added.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

/// More than a transcript keeps, so that the transcript knows when it lacks the start.
const READ_BACK: u64 = 64 * 1024;

pub struct LogFile {
    file: File,
    length_before: u64,
}

impl LogFile {
    /// The caller's descriptor is usually open for writing only, so the file is opened anew.
    pub fn reopen(stream: &File) -> io::Result<Self> {
        let file = File::open(format!("/proc/self/fd/{}", stream.as_raw_fd()))?;
        Ok(Self { length_before: file.metadata()?.len(), file })
    }

    /// The end of what the file has gained. If it was emptied meanwhile, all of it is new.
    pub fn added(&self) -> io::Result<Vec<u8>> {
        let length = self.file.metadata()?.len();
        let first_new = if length < self.length_before { 0 } else { self.length_before };
        let start = first_new.max(length.saturating_sub(READ_BACK));
        let mut bytes = vec![0; (length - start) as usize];
        self.file.read_exact_at(&mut bytes, start).map(|()| bytes)
    }
}
