//! Work on a file outside the state folder, which may be on a frozen mount. A call that is stuck in
//! the kernel cannot be ended, so another thread makes it, and that thread can be left behind.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::files;
use crate::moment::span;

const FILE_TIMEOUT: Duration = Duration::from_secs(4);

static WORKER: Mutex<Worker> = Mutex::new(Worker { jobs: None, given_up: Vec::new() });

type Job = Box<dyn FnOnce() + Send>;

struct Worker {
    jobs: Option<Sender<Job>>,
    /// This process touches them no more, so nothing of its own overtakes work that was left.
    given_up: Vec<PathBuf>,
}

/// Does `work` on `file`, or fails with `TimedOut`.
///
/// Work that was given up on may go on at any later time and stop anywhere, outside every lock. So
/// it must be safe to crash in, and must not touch the state.
pub fn with_file<T: Send + 'static>(
    file: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let mut worker = WORKER.lock().unwrap_or_else(PoisonError::into_inner);
    if worker.given_up.iter().any(|other| other == file) {
        return Err(no_answer(file));
    }
    // With no thread to be had, the risk of a hang beats a certain failure.
    let Some(jobs) = worker.jobs.take().or_else(start_thread) else { return work(file) };
    let ((reply, answer), path) = (mpsc::channel(), file.to_owned());
    let _ = jobs.send(Box::new(move || drop(reply.send(work(&path)))));
    match answer.recv_timeout(FILE_TIMEOUT) {
        Ok(result) => {
            worker.jobs = Some(jobs);
            result
        }
        Err(RecvTimeoutError::Timeout) => {
            worker.given_up.push(file.to_owned());
            Err(no_answer(file))
        }
        Err(RecvTimeoutError::Disconnected) => {
            Err(io::Error::other(format!("the work on {} panicked", file.display())))
        }
    }
}

/// As [`files::read`].
pub fn read(file: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    with_file(file, move |file| files::read(file, limit))
}

/// As [`files::follow_links`], but a link that cannot be read is not taken for a plain file.
pub fn follow_links(file: &Path) -> io::Result<PathBuf> {
    let mut end = file.to_owned();
    for _ in 0..files::KERNEL_LINK_LIMIT {
        match files::if_present(with_file(&end, |link| fs_err::read_link(link))) {
            Ok(Some(target)) => end = files::folder_of(&end).join(target),
            Err(error) if !files::is_refusal(&error) => return Err(error),
            Ok(None) | Err(_) => break,
        }
    }
    Ok(end)
}

fn start_thread() -> Option<Sender<Job>> {
    let (jobs, inbox) = mpsc::channel::<Job>();
    thread::Builder::new().spawn(move || inbox.into_iter().for_each(|job| job())).ok()?;
    Some(jobs)
}

fn no_answer(file: &Path) -> io::Error {
    let (file, wait) = (file.display(), span(FILE_TIMEOUT));
    io::Error::new(
        ErrorKind::TimedOut,
        format!("{file} gave no answer in {wait}: is its mount frozen?"),
    )
}
