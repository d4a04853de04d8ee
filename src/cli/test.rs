//! `test`.

use std::fmt::Display;
use std::thread;

use anyhow::Context;

use super::terminal::{self, BAD, DIM, GOOD, paint, say};
use super::{Exit, config_in_effect, exit_if};
use crate::config::Setup;
use crate::config::edit::CHANNELS;
use crate::debug::OrLog;
use crate::decide::ledger;
use crate::journal::Event;
use crate::os::clock;
use crate::service::test_alert::{self, Outcome};
use crate::service::timer::Timer;
use crate::slot::item;
use crate::state::folder::ALERTS_LOG;
use crate::state::{ChannelId, FaultId, HOOK_PREFIX, OwnFile};
use crate::{text, tick};

const LOG: FaultId = FaultId::File(OwnFile::AlertsLog);

pub fn test(setup: &Setup, timer: Option<&Timer>) -> Exit {
    let (config, folder) = (config_in_effect(setup), &*setup.folder);
    let logged = write_log_line(setup);
    let channels: Vec<&ChannelId> = config.channels.iter().map(|channel| &channel.id).collect();
    let outcomes = send_to_all(setup, timer, &channels);
    retry_those_that_work(setup, &channels, &outcomes);
    let failed =
        logged.is_err() || outcomes.iter().any(|outcome| matches!(outcome, Outcome::Failed(_)));

    let log_row = match logged {
        Ok(()) => [
            paint(GOOD, "ok"),
            LOG.to_string(),
            format!("wrote a line to {}", folder.file(ALERTS_LOG).display()),
        ],
        Err(error) => row(&LOG, &Outcome::Failed(format!("{error:#}"))),
    };
    let rows = channels.iter().zip(&outcomes).map(|(channel, outcome)| row(channel, outcome));
    terminal::table([log_row].into_iter().chain(rows));
    say_how(timer);

    if config.attention.enabled {
        say(format!("\nAn escalation would put this in {}:\n", config.attention.file.display()));
        say(item::render(&item::sample(clock::now()), &config.attention, folder).trim_end());
    }
    Ok(exit_if(failed))
}

/// `name` is a push's or a hook's, or the toast's.
pub fn test_one(setup: &Setup, timer: Option<&Timer>, name: &str) -> Exit {
    let config = config_in_effect(setup);
    let ids = || config.channels.iter().map(|channel| &channel.id);
    let hook = ids().find(|&id| *id == ChannelId::Hook(name.to_owned()));
    let channel = hook.or_else(|| ids().find(|id| id.to_string() == name));
    let channel = channel.with_context(|| {
        CHANNELS.lacks(name, ids().map(|id| id.to_string().replacen(HOOK_PREFIX, "", 1)))
    })?;
    let outcomes = send_to_all(setup, timer, &[channel]);
    retry_those_that_work(setup, &[channel], &outcomes);
    terminal::table([row(channel, &outcomes[0])]);
    say_how(timer);
    Ok(exit_if(matches!(outcomes[0], Outcome::Failed(_))))
}

fn retry_those_that_work(setup: &Setup, channels: &[&ChannelId], outcomes: &[Outcome]) {
    let tried = channels.iter().zip(outcomes);
    let working = tried.filter(|(_, outcome)| matches!(outcome, Outcome::Accepted));
    // A state that takes no writes is told as a fault of its own.
    tick::edit_state(setup, |journal| {
        working.for_each(|(channel, _)| ledger::retry_at_once(journal.state(), channel));
        Ok(())
    })
    .or_log("make the working channels due for a retry");
}

fn say_how(timer: Option<&Timer>) {
    say(match timer {
        Some(_) => "\nEach channel was tried as the timer would use it.",
        None => "\nThere is no user manager, so each channel was tried from this shell.",
    });
}

/// Side by side, as in a run.
fn send_to_all(setup: &Setup, timer: Option<&Timer>, channels: &[&ChannelId]) -> Vec<Outcome> {
    thread::scope(|scope| {
        let sending: Vec<_> = channels
            .iter()
            .map(|channel| scope.spawn(move || test_alert::send(setup, timer, channel)))
            .collect();
        let crashed = |_| Outcome::Failed("trying it crashed".to_owned());
        sending.into_iter().map(|thread| thread.join().unwrap_or_else(crashed)).collect()
    })
}

fn row(channel: &impl Display, outcome: &Outcome) -> [String; 3] {
    let (mark, words) = match outcome {
        Outcome::Accepted => (paint(GOOD, "ok"), "accepted"),
        Outcome::SwitchedOff => (paint(DIM, "skipped"), "switched off"),
        Outcome::NoDesktop => (paint(DIM, "skipped"), "there is no desktop to show it on"),
        Outcome::Failed(cause) => (paint(BAD, "FAILED"), cause.as_str()),
    };
    [mark, channel.to_string(), text::one_line(words)]
}

fn write_log_line(setup: &Setup) -> anyhow::Result<()> {
    tick::edit_state(setup, |journal| {
        journal.add([Event::Test]);
        journal.commit();
        let fault = journal.state().faults.get(&LOG);
        fault.map_or(Ok(()), |fault| Err(anyhow::anyhow!(fault.cause.clone())))
    })
}
