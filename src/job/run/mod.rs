//! Runs a job as if nothing stood between it and its caller, and keeps the end of its output.

mod ended;
mod relay;
mod signals;
mod spawn;
mod tail;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

pub use ended::Ended;
use relay::Relays;
use signals::Signals;

use crate::os::clock;

/// Stands between one job and its caller.
pub struct Runner {
    signals: Signals,
    relays: Relays,
}

impl Runner {
    /// Call it before any other thread is started, since it must get every signal.
    pub fn new() -> io::Result<Self> {
        Ok(Self { signals: Signals::hold()?, relays: Relays::new()? })
    }

    /// Returns when the job itself has ended, whatever it left in the background.
    pub fn run(&mut self, words: &[OsString]) -> io::Result<Ended> {
        let started = clock::now();
        let pipes = self.relays.open();
        let early = self.signals.take_early()?;
        let spawned = spawn::spawn(words, &pipes, self.signals.inherited_mask());
        drop(pipes);
        let status = match spawned {
            Ok(job) => Ok(self.signals.pass_on_until_end(job, early)?),
            Err(error) => Err(error),
        };
        let at = clock::now();
        let tail = self.relays.drain();
        Ok(Ended { started, at, status, tail })
    }

    /// Until this is called signals wait, so that none can come between the end and its record.
    /// From then on, one that would end us ends us as the job ended.
    pub fn release_signals(&self, status: ExitStatus) {
        self.signals.release(status);
    }

    /// Hands over what a slow reader has yet to take, and ends this process as the job ended.
    pub fn exit(self, status: ExitStatus) -> ! {
        // Whoever killed the job must not be kept waiting by a reader that has stalled.
        if !(status.signal().is_some() && self.signals.was_signalled()) {
            self.relays.finish();
        }
        signals::end_as(status)
    }
}
