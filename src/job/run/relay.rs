//! Copies the job's output to where it would have gone. Each stream has a thread, so that a reader
//! who stalls holds up neither the other stream nor a signal.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionread, retry_on_intr};
use rustix::stdio::{stderr, stdout};

use super::spawn::Pipe;
use super::tail::Tail;
use crate::os::files;

const CHUNK: usize = 128 * 1024;
/// How long the news waits for a reader, such as a pager, to take the last of the output.
const PATIENCE: Duration = Duration::from_secs(1);
const STDOUT: RawFd = 1;
const STDERR: RawFd = 2;

pub struct Relays {
    tail: Arc<Mutex<Tail>>,
    /// Closing the writer tells each relay that the job has ended.
    job_end: (PipeReader, Option<PipeWriter>),
    running: Vec<Running>,
}

struct Running {
    /// Its sender goes with the thread.
    done: Receiver<()>,
    writes_a_file: bool,
}

struct Relay {
    from: PipeReader,
    to: File,
    /// A terminal that hangs up loses nothing that was meant to be kept.
    is_to_a_terminal: bool,
    is_stderr: bool,
    tail: Arc<Mutex<Tail>>,
}

impl Relays {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self { tail: Arc::default(), job_end: (reader, Some(writer)), running: Vec::new() })
    }

    /// A stream that cannot be relayed is left to the job as it is.
    pub fn open(&mut self) -> Vec<Pipe> {
        let identity = |stream| rustix::fs::fstat(stream).map(|stat| (stat.st_dev, stat.st_ino));
        // Two pipes into one file would mix up the order of its lines.
        let routes: &[(_, &'static [RawFd])] = if identity(stdout()) == identity(stderr()) {
            &[(stdout(), &[STDOUT, STDERR])]
        } else {
            &[(stdout(), &[STDOUT]), (stderr(), &[STDERR])]
        };
        routes.iter().filter_map(|&(to, streams)| self.start(to, streams).ok()).collect()
    }

    /// Call it once the job has ended.
    pub fn drain(&mut self) -> Tail {
        self.job_end.1 = None;
        let deadline = Instant::now() + PATIENCE;
        for Running { done, writes_a_file } in &self.running {
            // A file's last write may yet fail, and that is part of the news.
            let left = deadline.saturating_duration_since(Instant::now());
            let _ = done.recv_timeout(if *writes_a_file { Duration::MAX } else { left });
        }
        lock(&self.tail).clone()
    }

    pub fn finish(self) {
        for running in self.running {
            let _ = running.done.recv();
        }
    }

    fn start(&mut self, to: BorrowedFd<'_>, streams: &'static [RawFd]) -> io::Result<Pipe> {
        let mut to = File::from(to.try_clone_to_owned()?);
        ensure_writable(&mut to)?;
        let writes_a_file = to.metadata()?.is_file();
        let ((from, writer), job_end) = (io::pipe()?, self.job_end.0.try_clone()?);
        let (is_to_a_terminal, is_stderr) = (to.is_terminal(), streams == [STDERR]);
        let relay = Relay { from, to, is_to_a_terminal, is_stderr, tail: self.tail.clone() };
        let (sender, done) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            // Any error closes the pipe, so the job's next write fails as it would have.
            let _ = relay.run(&job_end);
            drop(sender);
        })?;
        self.running.push(Running { done, writes_a_file });
        Ok(Pipe { writer, streams })
    }
}

impl Relay {
    fn run(mut self, job_end: &PipeReader) -> io::Result<()> {
        let mut buffer = vec![0; CHUNK];
        loop {
            let mut watched = [
                PollFd::new(job_end, PollFlags::IN),
                PollFd::new(&self.from, PollFlags::IN),
                PollFd::new(&self.to, PollFlags::empty()),
            ];
            let count = if self.is_to_a_terminal { 2 } else { 3 };
            retry_on_intr(|| poll(&mut watched[..count], None))?;
            let [has_ended, has_output, _] = watched.map(|fd| !fd.revents().is_empty());
            if has_ended {
                break;
            }
            // With no output, what woke us is that the reader has gone.
            if !has_output || self.copy(&mut buffer)? == 0 {
                return Ok(());
            }
        }
        // No more than is there now: a child in the background may never stop.
        let mut left = ioctl_fionread(&self.from)? as usize;
        while left > 0 {
            left -= self.copy(&mut buffer[..left.min(CHUNK)])?;
        }
        self.leave_to_cat()
    }

    fn copy(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.from.read(buffer)?;
        let chunk = &buffer[..length];
        let add = if self.is_stderr { Tail::add_from_stderr } else { Tail::add };
        add(&mut lock(&self.tail), chunk);
        match write_all(&mut self.to, chunk) {
            Err(error) if is_closed(&error) => return Err(error),
            // A full disk. Closing the pipe would kill a job that can do without its log.
            Err(error) if !self.is_to_a_terminal => {
                lock(&self.tail).write_failure.get_or_insert(error.to_string());
            }
            _ => {}
        }
        Ok(length)
    }

    /// With nobody left to read, a child in the background would die of its next write. `cat`
    /// inherits our blocked signals, and ends when the last such child does.
    fn leave_to_cat(self) -> io::Result<()> {
        if events_now(&self.from, PollFlags::IN)? == PollFlags::HUP {
            return Ok(());
        }
        let mut cat = Command::new(files::find_on_path("cat").unwrap_or("/bin/cat".into()));
        cat.stdin(self.from).stdout(self.to).stderr(Stdio::null()).current_dir("/");
        cat.spawn().map(drop)
    }
}

/// The job should meet for itself a stream that is broken already.
fn ensure_writable(stream: &mut File) -> io::Result<()> {
    if !events_now(stream, PollFlags::empty())?.is_empty() {
        return Err(ErrorKind::BrokenPipe.into());
    }
    // To a socket, even an empty write may be a message.
    if stream.metadata()?.file_type().is_socket() { Ok(()) } else { stream.write(&[]).map(drop) }
}

/// The caller may have left the stream non-blocking.
fn write_all(stream: &mut File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match retry_on_intr(|| rustix::io::write(&*stream, bytes)) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN) => {
                retry_on_intr(|| poll(&mut [PollFd::new(stream, PollFlags::OUT)], None))?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn is_closed(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
}

fn events_now(stream: &impl AsFd, wanted: PollFlags) -> io::Result<PollFlags> {
    let mut watched = [PollFd::new(stream, wanted)];
    poll(&mut watched, Some(&Timespec::default()))?;
    Ok(watched[0].revents())
}

fn lock(tail: &Mutex<Tail>) -> MutexGuard<'_, Tail> {
    tail.lock().unwrap_or_else(PoisonError::into_inner)
}
