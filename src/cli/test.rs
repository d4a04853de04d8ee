//! `test`.

use std::fmt::Display;

use anyhow::Context;

use super::terminal::{self, BAD, DIM, Exit, GOOD, exit_if, paint, say};
use super::which_files::warn_of_config_fault;
use crate::alert::{ChannelId, HOOK_PREFIX};
use crate::base::text;
use crate::config::Setup;
use crate::config::edit::CHANNELS;
use crate::notify::attention::item;
use crate::store::folder::ALERTS_LOG;
use crate::sys::clock;
use crate::timer::Timer;
use crate::timer::channels::Outcome;
use crate::timer::test_alert::{self, LOG};

pub fn test(setup: &Setup, timer: Option<&Timer>) -> Exit {
    warn_of_config_fault(setup);
    let (config, folder) = (setup.config(), &*setup.folder);
    let logged = test_alert::write_log_line(setup);
    let channels: Vec<&ChannelId> = config.channels.iter().map(|channel| &channel.id).collect();
    let outcomes = test_alert::send_to_all(setup, timer, &channels);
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
    warn_of_config_fault(setup);
    let config = setup.config();
    let ids = || config.channels.iter().map(|channel| &channel.id);
    let hook = ids().find(|&id| *id == ChannelId::Hook(name.to_owned()));
    let channel = hook.or_else(|| ids().find(|id| id.to_string() == name));
    let channel = channel.with_context(|| {
        CHANNELS.lacks(name, ids().map(|id| id.to_string().replacen(HOOK_PREFIX, "", 1)))
    })?;
    let outcomes = test_alert::send_to_all(setup, timer, &[channel]);
    terminal::table([row(channel, &outcomes[0])]);
    say_how(timer);
    Ok(exit_if(matches!(outcomes[0], Outcome::Failed(_))))
}

fn say_how(timer: Option<&Timer>) {
    say(match timer {
        Some(_) => "\nEach channel was tried in the timer's environment.",
        None => "\nNo systemd user manager is running, so each channel was tried from this shell.",
    });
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
