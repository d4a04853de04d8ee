//! Starts the job. `std::process::Command` cannot give it back the signal mask that we were given.

use std::ffi::{CString, OsString};
use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStringExt;

use nix::errno::Errno;
use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags, posix_spawnp};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::Pid;

/// A pipe, and the job's streams that lead into it.
pub struct Pipe {
    pub writer: PipeWriter,
    pub streams: &'static [RawFd],
}

/// It stays in our process group, so a terminal treats it as the command that was typed.
pub fn spawn(words: &[OsString], pipes: &[Pipe], mask: &SigSet) -> io::Result<Pid> {
    let mut actions = PosixSpawnFileActions::init()?;
    for pipe in pipes {
        for &stream in pipe.streams {
            actions.add_dup2(pipe.writer.as_raw_fd(), stream)?;
        }
    }
    let mut attributes = PosixSpawnAttr::init()?;
    attributes.set_sigmask(mask)?;
    // Rust has made us ignore it.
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
