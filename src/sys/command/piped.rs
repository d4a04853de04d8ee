//! A command whose stdout is too long to keep, and is read as it comes.

use std::io::{self, ErrorKind, Read};
use std::process::{ChildStdout, Command, Stdio};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Group, QUOTED_END};
use crate::base::text;

/// A read fails with `TimedOut` after the deadline. The command is killed when this is dropped.
pub struct Piped {
    group: Group,
    stdout: ChildStdout,
    deadline: Instant,
}

impl Piped {
    pub fn start(command: &mut Command, deadline: Instant) -> io::Result<Self> {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut group = Group::start(command)?;
        let stdout = group.leader.stdout.take().ok_or(ErrorKind::BrokenPipe)?;
        Ok(Self { group, stdout, deadline })
    }

    /// Call it at the end of stdout. If the command failed, the error has its complaint.
    pub fn finish(mut self) -> io::Result<()> {
        let mut complaint = Vec::new();
        if let Some(mut stderr) = self.group.leader.stderr.take() {
            stderr.by_ref().take(QUOTED_END as u64).read_to_end(&mut complaint)?;
            io::copy(&mut stderr, &mut io::sink())?;
        }
        match self.group.leader.wait()? {
            status if status.success() => Ok(()),
            status if complaint.is_empty() => Err(io::Error::other(status.to_string())),
            _ => Err(io::Error::other(text::decode(&complaint))),
        }
    }
}

impl Read for Piped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left =
            self.deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        let timeout = Timespec::try_from(left).map_err(io::Error::other)?;
        match poll(&mut [PollFd::new(&self.stdout, PollFlags::IN)], Some(&timeout))? {
            0 => Err(ErrorKind::TimedOut.into()),
            _ => self.stdout.read(buffer),
        }
    }
}
