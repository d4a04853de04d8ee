//! Copies the job's output to where it would have gone. Each stream has a thread, so that a reader
//! who stalls holds up neither the other stream nor a signal.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionread, retry_on_intr};
use rustix::stdio::{stderr, stdout};

use super::ended::{Delivery, Loss};
use super::spawn::Pipe;
use super::tail::{Stream, Tail};
use crate::debug::OrLog;
use crate::os::files;

const CHUNK: usize = 128 * 1024;
/// How much output may wait in memory for room on a full disk.
const BACKLOG_LIMIT: usize = 4 << 20;

pub struct Relays {
    progress: Arc<Mutex<Progress>>,
    /// Closing the writer tells each relay that the job has ended.
    job_end: (PipeReader, Option<PipeWriter>),
    /// Each relay holds a copy of the writer, so the reader wakes when the last one is done.
    all_done: (PipeReader, Option<PipeWriter>),
}

#[derive(Default)]
struct Progress {
    tail: Tail,
    loss: Option<Loss>,
}

struct Relay {
    stream: Stream,
    from: PipeReader,
    to: File,
    /// Read and not yet written. `None` once it has overflowed: nothing more is written then, since
    /// that would leave a hole in the middle of the file.
    backlog: Option<Vec<u8>>,
    progress: Arc<Mutex<Progress>>,
}

impl Relays {
    pub fn new() -> io::Result<Self> {
        let pipe = || io::pipe().map(|(reader, writer)| (reader, Some(writer)));
        Ok(Self { progress: Arc::default(), job_end: pipe()?, all_done: pipe()? })
    }

    /// A stream that is not relayed is left to the job as it is.
    pub fn open(&mut self) -> Vec<Pipe> {
        let Some(done) = self.all_done.1.take() else { return Vec::new() };
        let identity = |stream| rustix::fs::fstat(stream).map(|stat| (stat.st_dev, stat.st_ino));
        // Two pipes into one file would mix up the order of its lines.
        let routes: &[_] = if identity(stdout()) == identity(stderr()) {
            &[(Stream::Both, stdout())]
        } else {
            &[(Stream::Stdout, stdout()), (Stream::Stderr, stderr())]
        };
        routes.iter().filter_map(|&(stream, to)| self.start(stream, to, &done).ok()?).collect()
    }

    /// Has each relay write out what the job left, and stop.
    pub fn job_has_ended(&mut self) {
        self.job_end.1 = None;
    }

    /// It becomes readable when every relay has stopped.
    pub fn done(&self) -> BorrowedFd<'_> {
        self.all_done.0.as_fd()
    }

    /// Whether every relay stopped within `timeout`.
    pub fn wait(&self, timeout: Option<Duration>) -> bool {
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        let mut watched = [PollFd::new(&self.all_done.0, PollFlags::IN)];
        retry_on_intr(|| poll(&mut watched, timeout.as_ref())) == Ok(1)
    }

    pub fn progress(&self) -> (Tail, Delivery) {
        // Asked first: a relay notes its loss before it stops.
        let are_done = self.wait(Some(Duration::ZERO));
        let progress = lock(&self.progress);
        let delivery = match progress.loss.clone() {
            Some(loss) => Delivery::Failed(loss),
            None if are_done => Delivery::Complete,
            None => Delivery::Pending,
        };
        (progress.tail.clone(), delivery)
    }

    fn start(
        &self,
        stream: Stream,
        to: BorrowedFd<'_>,
        done: &PipeWriter,
    ) -> io::Result<Option<Pipe>> {
        let mut to = File::from(to.try_clone_to_owned()?);
        // The job must be able to seek in its dump, sync it, and see each of its writes fail.
        if stream == Stream::Stdout && is_storage(&to)? {
            return Ok(None);
        }
        ensure_writable(&mut to)?;
        let (from, writer) = io::pipe()?;
        let (inlet, job_end) = (writer.try_clone()?, self.job_end.0.try_clone()?);
        let (progress, done) = (self.progress.clone(), done.try_clone()?);
        let relay = Relay { stream, from, to, backlog: Some(Vec::new()), progress };
        thread::Builder::new().spawn(move || {
            relay.run(inlet, &job_end);
            drop(done);
        })?;
        Ok(Some(Pipe { writer, stream }))
    }
}

impl Relay {
    /// `inlet` is a copy of the job's end of the pipe.
    fn run(mut self, inlet: PipeWriter, job_end: &PipeReader) {
        match self.copy_until(job_end) {
            Ok(()) => {
                lock(&self.progress).tail.mark_end_of(self.stream);
                drop(inlet);
                self.leave_to_cat().or_log("hand the job's later output to cat");
            }
            Err(error) => {
                // From here on the job's writes fail as they would have. What it wrote before can
                // only be counted now, or a write could slip in between the count and the close.
                drop(self.from);
                let is_holding = self.backlog.is_none_or(|backlog| !backlog.is_empty());
                if !is_closed(&error) || is_holding || ioctl_fionread(&inlet) != Ok(0) {
                    note_loss(&self.progress, &error);
                }
            }
        }
    }

    fn copy_until(&mut self, job_end: &PipeReader) -> io::Result<()> {
        let mut buffer = vec![0; CHUNK];
        // A terminal that hangs up fails the job's writes, but sends it no SIGPIPE.
        let watched_count = if self.to.is_terminal() { 2 } else { 3 };
        loop {
            let mut watched = [
                PollFd::new(job_end, PollFlags::IN),
                PollFd::new(&self.from, PollFlags::IN),
                PollFd::new(&self.to, PollFlags::empty()),
            ];
            retry_on_intr(|| poll(&mut watched[..watched_count], None))?;
            match watched.map(|fd| !fd.revents().is_empty()) {
                [true, _, _] => break,
                [_, true, _] => self.copy(&mut buffer)?,
                _ => return Err(ErrorKind::BrokenPipe.into()),
            };
        }
        // No more than is there now: a child in the background may never stop.
        let mut left = ioctl_fionread(&self.from)? as usize;
        while left > 0 {
            left -= self.copy(&mut buffer[..left.min(CHUNK)])?;
        }
        self.write(&[])
    }

    fn copy(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.from.read(buffer)?;
        lock(&self.progress).tail.add(self.stream, &buffer[..length]);
        self.write(&buffer[..length]).map(|()| length)
    }

    /// Fails only if the reader has left. On a full disk the pipe stays open, since closing it
    /// would kill a job that can do without its log.
    fn write(&mut self, chunk: &[u8]) -> io::Result<()> {
        let Some(backlog) = &mut self.backlog else { return Ok(()) };
        backlog.extend_from_slice(chunk);
        match write_out(backlog, &self.to) {
            Err(error) if !is_closed(&error) => {
                note_loss(&self.progress, &error);
                self.backlog.take_if(|backlog| backlog.len() > BACKLOG_LIMIT);
                Ok(())
            }
            result => result,
        }
    }

    /// With nobody left to read, a child in the background would die of its next write. `cat`
    /// inherits our blocked signals, and ends when the last such child does.
    fn leave_to_cat(self) -> io::Result<()> {
        if events_now(&self.from, PollFlags::IN)? == PollFlags::HUP {
            return Ok(());
        }
        let has_no_hole = self.backlog.is_some_and(|backlog| backlog.is_empty());
        let to = if has_no_hole { self.to.into() } else { Stdio::null() };
        let mut cat = Command::new(files::find_on_path("cat").unwrap_or("/bin/cat".into()));
        cat.stdin(self.from).stdout(to).stderr(Stdio::null()).env_clear().current_dir("/");
        cat.spawn().map(drop)
    }
}

/// A regular file, or a device such as a disk or a tape.
fn is_storage(file: &File) -> io::Result<bool> {
    let found = file.metadata()?;
    let kind = found.file_type();
    let is_null = || std::fs::metadata("/dev/null").is_ok_and(|null| null.rdev() == found.rdev());
    let is_tape_like = kind.is_char_device() && !file.is_terminal() && !is_null();
    Ok(kind.is_file() || kind.is_block_device() || is_tape_like)
}

/// The job should meet for itself a stream that is broken already.
fn ensure_writable(stream: &mut File) -> io::Result<()> {
    if !events_now(stream, PollFlags::empty())?.is_empty() {
        return Err(ErrorKind::BrokenPipe.into());
    }
    // To a socket, even an empty write may be a message.
    if stream.metadata()?.file_type().is_socket() { Ok(()) } else { stream.write(&[]).map(drop) }
}

/// Leaves in `bytes` what could not be written.
fn write_out(bytes: &mut Vec<u8>, stream: &File) -> io::Result<()> {
    while !bytes.is_empty() {
        match retry_on_intr(|| rustix::io::write(stream, bytes)) {
            Ok(written) => drop(bytes.drain(..written)),
            // The caller may have left the stream non-blocking.
            Err(Errno::AGAIN) => {
                retry_on_intr(|| poll(&mut [PollFd::new(stream, PollFlags::OUT)], None))?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn note_loss(progress: &Mutex<Progress>, error: &io::Error) {
    lock(progress).loss.get_or_insert_with(|| {
        if is_closed(error) { Loss::ReaderLeft } else { Loss::WriteFailed(error.to_string()) }
    });
}

fn is_closed(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
}

fn events_now(stream: &impl AsFd, wanted: PollFlags) -> io::Result<PollFlags> {
    let mut watched = [PollFd::new(stream, wanted)];
    poll(&mut watched, Some(&Timespec::default()))?;
    Ok(watched[0].revents())
}

fn lock(progress: &Mutex<Progress>) -> MutexGuard<'_, Progress> {
    progress.lock().unwrap_or_else(PoisonError::into_inner)
}
