//! Sending a test alert through the log and the channels.

use std::thread;

use super::Timer;
use super::channels::{Outcome, Sender};
use super::request::{self, Files, Reply, Request};
use crate::alert::{ChannelId, Event, FaultId, OwnFile, ledger};
use crate::base::debug::OrLog;
use crate::config::Setup;
use crate::{run, timer};

pub const LOG: FaultId = FaultId::File(OwnFile::AlertsLog);

const UNREACHABLE_DESKTOP: &str =
    "there is a desktop, but the timer finds no notification server: run `trackt-health doctor`";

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
    let sender = match timer {
        Some(timer) => Sender::Service { ends_detached_processes: timer.ends_detached_processes() },
        None => Sender::Shell,
    };
    let request = Request::TryChannel { channel: channel.clone(), sender };
    match request::ask(setup, timer, Files::Callers, &request).reply {
        Reply::ChannelTried(Outcome::NoDesktop)
            if timer.is_some() && timer::has_desktop(&setup.env, timer) =>
        {
            Outcome::Failed(UNREACHABLE_DESKTOP.to_owned())
        }
        Reply::ChannelTried(outcome) => outcome,
        _ => unreachable!("a channel was to be tried"),
    }
}
