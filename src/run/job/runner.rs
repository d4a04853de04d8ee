//! Runs a job as if nothing stood between it and its caller, and keeps the end of its output.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use super::descriptor::is_on_full_disk;
use super::ended::{Delivery, Ended, Loss};
use super::relay::Relays;
use super::signals::{self, Signals};
use super::spawn::{self, InheritedFiles, NotStarted};
use crate::sys::clock;

/// How long the alert of a failure waits for a reader, such as a pager, to take the last output.
const READER_TIMEOUT: Duration = Duration::from_secs(1);

/// Stands between one job and its caller.
pub struct Runner {
    inherited_files: InheritedFiles,
    signals: Signals,
    relays: Relays,
    /// Someone has asked us to end, and must not be kept waiting by a reader that has stalled.
    abandons_output: bool,
}

impl Runner {
    /// Call it before any thread is started or any file is kept open: it must get every signal,
    /// and takes each open file for the caller's.
    pub fn new() -> io::Result<Self> {
        let inherited_files = InheritedFiles::list();
        let (signals, relays) = (Signals::hold()?, Relays::new()?);
        Ok(Self { inherited_files, signals, relays, abandons_output: false })
    }

    /// Returns when the job itself has ended, whatever it left in the background.
    pub fn run(&mut self, words: &[OsString]) -> io::Result<Ended> {
        let (started, awake) = (clock::now(), clock::awake());
        let pipes = self.relays.open();
        let early = self.signals.take_early()?;
        let spawned = spawn::spawn(words, &pipes, self.signals.inherited_mask());
        drop(pipes);
        let status = match spawned {
            Ok(job) => Ok(self.signals.pass_on_until_end(job, early)?),
            Err(error) => Err(NotStarted::new(&words[0], &error)),
        };
        let at = clock::now();
        let own_length = (!self.signals.was_signalled()).then(|| clock::awake() - awake);
        let was_killed = status.as_ref().is_ok_and(|status| status.signal().is_some());
        self.abandons_output = was_killed && self.signals.was_signalled();
        self.inherited_files.close();
        let has_failed = status.as_ref().is_ok_and(|status| !status.success());
        self.relays.finish(has_failed && !self.signals.was_signalled(), READER_TIMEOUT);
        let (tail, delivery) = self.relays.progress();
        let output_disk_is_full =
            has_failed && (is_on_full_disk(io::stdout()) || is_on_full_disk(io::stderr()));
        Ok(Ended { started, at, own_length, status, delivery, output_disk_is_full, tail })
    }

    /// Waits until the readers have taken all the output, or have left, or a signal ends the wait.
    /// Without the wrapper the job would be writing until then, so it has not succeeded earlier.
    pub fn await_delivery(&mut self, ended: &mut Ended) {
        let interruption = self.signals.wait_for(self.relays.done());
        (ended.tail, ended.delivery) = self.relays.progress();
        ended.at = clock::now();
        self.abandons_output = matches!(interruption, Ok(Some(_)));
        match (interruption, &ended.delivery) {
            (Ok(Some(signal)), Delivery::Pending) => {
                ended.delivery = Delivery::Failed(Loss::Interrupted(signal));
            }
            (Err(error), Delivery::Pending) => {
                ended.delivery = Delivery::Failed(Loss::WriteFailed(error.to_string()));
            }
            _ => {}
        }
    }

    /// Until this is called signals wait, so that none can come between the end and its record.
    /// From then on, one that would end us ends us with `status`.
    pub fn release_signals(&mut self, status: ExitStatus) {
        self.abandons_output |= matches!(self.signals.take_ending(), Ok(Some(_)));
        self.signals.release(status);
    }

    /// Hands over what a slow reader has yet to take, and ends this process with `status`.
    pub fn exit(self, status: ExitStatus) -> ! {
        if !self.abandons_output {
            self.relays.wait(None);
        }
        signals::end_as(status)
    }
}
