//! Sending a test alert through the log and the channels.

use std::thread;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::Timer;
use super::request::Request;
use crate::alert::{ChannelId, Event, FaultId, OwnFile, Receipt, ledger};
use crate::base::debug::OrLog;
use crate::config::Setup;
use crate::notify::Message;
use crate::run;
use crate::sys::command::{self, Leftovers};

pub const LOG: FaultId = FaultId::File(OwnFile::AlertsLog);

const UNFINISHED: &str = "its command left a process running for too long, and that process was \
    ended: make the command wait until the message is delivered";
const UNREACHABLE_DESKTOP: &str =
    "there is a desktop, but the timer finds no notification server: run `trackt-health doctor`";

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Accepted,
    SwitchedOff,
    NoDesktop,
    /// With a hook's standard error.
    Failed(String),
}

pub fn write_log_line(setup: &Setup) -> anyhow::Result<()> {
    run::edit_state(setup, |transaction| {
        transaction.add([Event::Test]);
        transaction.commit();
        let fault = transaction.state().faults.get(&LOG);
        fault.map_or(Ok(()), |fault| Err(anyhow::anyhow!(fault.cause.clone())))
    })
}

/// Sends to all at once, as a run does. A channel that accepts is retried at the next run.
pub fn send_to_all(setup: &Setup, timer: Option<&Timer>, channels: &[&ChannelId]) -> Vec<Outcome> {
    let outcomes: Vec<_> = thread::scope(|scope| {
        let sending: Vec<_> = channels
            .iter()
            .map(|channel| scope.spawn(move || send(setup, timer, channel)))
            .collect();
        let crashed = |_| Outcome::Failed("trackt-health crashed while trying it".to_owned());
        sending.into_iter().map(|thread| thread.join().unwrap_or_else(crashed)).collect()
    });
    let tried = channels.iter().zip(&outcomes);
    let working = tried.filter(|(_, outcome)| matches!(outcome, Outcome::Accepted));
    // A run reports a state that takes no writes.
    run::edit_state(setup, |transaction| {
        working.for_each(|(channel, _)| ledger::retry_at_once(transaction.state_mut(), channel));
        Ok(())
    })
    .or_log("make the working channels due for a retry");
    outcomes
}

/// Sends the test alert in the timer's environment, or with no manager, from this process.
fn send(setup: &Setup, timer: Option<&Timer>, channel: &ChannelId) -> Outcome {
    let Some(timer) = timer else { return deliver(setup, channel) };
    let request = TryChannel {
        channel: channel.clone(),
        ends_detached_processes: timer.ends_detached_processes(),
    };
    match timer.ask(&setup.settings, &request) {
        Ok(Outcome::NoDesktop) if super::has_desktop(&setup.env, Some(timer)) => {
            Outcome::Failed(UNREACHABLE_DESKTOP.to_owned())
        }
        Ok(outcome) => outcome,
        Err(error) => {
            Outcome::Failed(format!("it cannot be tried in the timer's environment: {error:#}"))
        }
    }
}

/// Each channel gets a unit of its own, so that a process left running there can be blamed on it.
#[derive(Serialize, Deserialize)]
pub struct TryChannel {
    channel: ChannelId,
    ends_detached_processes: bool,
}

impl Request for TryChannel {
    const NAME: &str = "channel";
    type Answer = Outcome;

    fn answer(&self, setup: &Setup) -> Outcome {
        let outcome = deliver(setup, &self.channel);
        match (&outcome, command::await_detached()) {
            (Outcome::Accepted, Leftovers::Killed) => Outcome::Failed(UNFINISHED.to_owned()),
            (Outcome::Accepted, Leftovers::Running) if self.ends_detached_processes => {
                Outcome::Failed(UNFINISHED.to_owned())
            }
            _ => outcome,
        }
    }
}

fn deliver(setup: &Setup, channel: &ChannelId) -> Outcome {
    let config = setup.config();
    let channel = match config.channels.iter().find(|other| other.id == *channel) {
        Some(channel) if channel.enabled => channel,
        Some(_) => return Outcome::SwitchedOff,
        None => return Outcome::Failed("it is not in the config".to_owned()),
    };
    // The test replaces no toast: the one on the screen may be a real alert.
    match channel.send(&Message::test(), None, &setup.env, Instant::now() + run::DELIVERY_LIMIT) {
        Receipt::Accepted(_) => Outcome::Accepted,
        Receipt::NoDesktop => Outcome::NoDesktop,
        Receipt::Failed { cause, detail, .. } if detail.is_empty() => Outcome::Failed(cause),
        Receipt::Failed { cause, detail, .. } => Outcome::Failed(format!("{cause}: {detail}")),
    }
}
