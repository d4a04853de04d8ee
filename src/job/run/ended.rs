//! How a run ended, and whether that is a success.

use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use signal_hook::low_level::signal_name;

use super::tail::Tail;
use crate::moment::Moment;
use crate::verdict::{Reading, Verdict};

const CANNOT_RUN: i32 = 126;
const NOT_FOUND: i32 = 127;

pub struct Ended {
    pub started: Moment,
    pub at: Moment,
    /// An error says why the command did not start.
    pub status: io::Result<ExitStatus>,
    pub tail: Tail,
}

impl Ended {
    /// What a shell would have given.
    pub fn exit_status(&self) -> ExitStatus {
        let exit = |code: i32| ExitStatus::from_raw(code << 8);
        match &self.status {
            Ok(status) => *status,
            Err(error) if error.kind() == ErrorKind::NotFound => exit(NOT_FOUND),
            Err(_) => exit(CANNOT_RUN),
        }
    }

    pub fn reading(&self, ok_exit: &[u8]) -> Reading {
        let status = self.exit_status();
        let mut ending = match (status.code(), status.signal().unwrap_or_default()) {
            (Some(code), _) => format!("exit {code}"),
            (None, signal) => {
                let name = signal_name(signal).map(|name| format!(" ({name})"));
                format!("killed by signal {signal}{}", name.unwrap_or_default())
            }
        };
        let is_ok_exit = ok_exit.iter().any(|&code| status.code() == Some(code.into()));
        match (&self.status, &self.tail.write_failure) {
            // Its name stays out: by mistake, that word may be the whole command line.
            (Err(error), _) => ending += &format!(": its command could not start: {error}"),
            (_, Some(cause)) => ending += &format!(", and some of its output was lost: {cause}"),
            _ if is_ok_exit => return Reading::new(Verdict::Ok, ending),
            _ => {}
        }
        let reasons = [ending].into_iter().chain(self.tail.last_lines());
        Reading { output: self.tail.transcript(), ..Reading::with_reasons(Verdict::Down, reasons) }
    }
}
