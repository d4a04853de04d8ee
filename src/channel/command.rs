//! `[notify.NAME]` commands. A command may hold a token, so no failure quotes it.

use std::io::{self, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::{Message, Receipt, Trigger};
use crate::os::CommandLine;
use crate::os::command::{self, Finished, PastLimit, Termination};

#[derive(Clone, Debug)]
pub struct Hook {
    pub command: CommandLine,
    pub timeout: Duration,
}

impl Hook {
    /// Ends the hook at its own timeout, or at `deadline` if that comes first.
    pub(super) fn call(
        &self,
        message: &Message,
        on: Trigger,
        home: &Path,
        deadline: Instant,
    ) -> Receipt {
        let finished =
            match self.run(message, on, home, deadline.min(Instant::now() + self.timeout)) {
                Ok(finished) => finished,
                Err(error) => {
                    return Receipt::failed(format!("its command could not start: {error}"));
                }
            };
        let cause = match finished.ending {
            Termination::Exited(status) if status.success() => return Receipt::Accepted(None),
            Termination::Exited(status) => format!("its command ended with {status}"),
            Termination::TimedOut | Termination::Flooded => "its command timed out".to_owned(),
        };
        Receipt::Failed { cause, detail: finished.stderr.complaint(), retry_after: None }
    }

    fn run(
        &self,
        message: &Message,
        on: Trigger,
        home: &Path,
        deadline: Instant,
    ) -> io::Result<Finished> {
        // Not a file, which a full disk or `ulimit -f` would refuse. A thread fills the pipe, since
        // a hook need not read it.
        let (json, (stdin, mut writer)) = (message.json(on)?, io::pipe()?);
        thread::Builder::new().spawn(move || writer.write_all(json.as_bytes()))?;

        let mut process = self.command.prepare(home);
        process
            .stdin(stdin)
            .env("TRACKT_HEALTH_MESSAGE", &message.text)
            .env("TRACKT_HEALTH_VERDICT", message.news.verdict_word());
        command::run(&mut process, deadline, PastLimit::Discard)
    }
}
