//! Starts the job. `std::process::Command` cannot give it back the signal mask that we were given.

use std::ffi::{CString, OsStr, OsString};
use std::io::{self, ErrorKind, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use nix::errno::Errno;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

use super::tail::Stream;

const STDOUT: RawFd = 1;
const STDERR: RawFd = 2;
const CANNOT_RUN: i32 = 126;
const NOT_FOUND: i32 = 127;

pub struct NotStarted {
    /// What a shell would exit with.
    pub code: i32,
    /// Which program, and why.
    pub cause: String,
}

impl NotStarted {
    pub fn new(program: &OsStr, error: &io::Error) -> Self {
        let is_missing = error.kind() == ErrorKind::NotFound;
        let word = program.to_string_lossy();
        // By mistake the word may be a whole command line or an assignment, with a secret in it.
        let cause = match word.split_once([' ', '\t', '\n', '=']) {
            Some((start, _)) if !Path::new(program).exists() => {
                format!("no program is named `{start}…`: a shell line needs `sh -c`")
            }
            _ if !is_missing => {
                let errno = Errno::from_raw(error.raw_os_error().unwrap_or_default());
                format!("{word}: {}", errno.desc())
            }
            _ if which::which(program).is_ok() => {
                format!("{word} needs an interpreter that is missing: see its `#!` line")
            }
            _ if word.contains('/') => format!("{word} does not exist"),
            _ => format!("{word} is not in PATH={}", std::env::var("PATH").unwrap_or_default()),
        };
        Self { code: if is_missing { NOT_FOUND } else { CANNOT_RUN }, cause }
    }
}

/// A pipe, and which of the job's streams lead into it.
pub struct Pipe {
    pub writer: PipeWriter,
    pub stream: Stream,
}

/// The descriptors above stderr that the caller passed for the job, such as the lock of `flock`.
pub struct InheritedFiles(Vec<RawFd>);

impl InheritedFiles {
    pub fn list() -> Self {
        let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        // One of them was the listing's own, and is closed by now.
        paths.retain(|path| path.is_symlink());
        let numbers = paths.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok());
        Self(numbers.filter(|&number| number > STDERR).collect())
    }

    /// Keeps them from what we start after the job. A `cat` or a hook that outlived us would hold
    /// the caller's lock, and the job's later runs would be skipped.
    pub fn close(&mut self) {
        for number in self.0.drain(..) {
            let _ = nix::unistd::close(number);
        }
    }
}

/// The job stays in our process group, so a terminal treats it as the command that was typed.
pub fn spawn(words: &[OsString], pipes: &[Pipe], mask: &SigSet) -> io::Result<Pid> {
    let mut actions = PosixSpawnFileActions::init()?;
    for pipe in pipes {
        let numbers: &[RawFd] = match pipe.stream {
            Stream::Stdout => &[STDOUT],
            Stream::Stderr => &[STDERR],
            Stream::Both => &[STDOUT, STDERR],
        };
        for &number in numbers {
            actions.add_dup2(pipe.writer.as_raw_fd(), number)?;
        }
    }
    let mut attributes = PosixSpawnAttr::init()?;
    attributes.set_sigmask(mask)?;
    // Rust's runtime ignores SIGPIPE, and the job would inherit that.
    attributes.set_sigdefault(&SigSet::from(Signal::SIGPIPE))?;
    attributes.set_flags(
        PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF,
    )?;

    let assignment = |(name, value)| OsString::from_iter([name, "=".into(), value]);
    let variables = c_strings(std::env::vars_os().map(assignment))?;
    let start =
        |words: &[CString]| posix_spawnp(&words[0], &actions, &attributes, words, &variables);
    let words = c_strings(words.iter().cloned())?;
    match start(&words) {
        // A script with no `#!` line, which a shell would run.
        Err(Errno::ENOEXEC) => {
            let shell = [c"/bin/sh", c"-c", cr#"exec "$0" "$@""#].map(CString::from);
            Ok(start(&[&shell[..], &words].concat())?)
        }
        started => Ok(started?),
    }
}

fn c_strings(texts: impl Iterator<Item = OsString>) -> io::Result<Vec<CString>> {
    texts.map(|text| Ok(CString::new(text.into_vec())?)).collect()
}
