//! `snooze` and `ack`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;

use super::terminal::say;
use super::{Exit, config_in_effect};
use crate::config::Config;
use crate::decide::mute;
use crate::environment::Environment;
use crate::journal::Journal;
use crate::state::Mute;
use crate::tick;

pub fn snooze(env: &Environment, length: Duration, check: Option<&str>) -> Exit {
    change(env, check, |journal, _| {
        let now = journal.now;
        mute::snooze(journal.state(), check, length, now);
        format!(
            "Snoozed {} until {}. What is still bad then is told once.",
            check.unwrap_or("every check"),
            now.plus(length).brief()
        )
    })
}

pub fn wake(env: &Environment, check: Option<&str>) -> Exit {
    change(env, check, |journal, _| {
        let now = journal.now;
        let ended = mute::wake(journal.state(), check, now);
        match check.filter(|name| Mute::of(journal.state(), name, now).holds_news()) {
            Some(name) => format!(
                "{name} stays under the snooze of every check. `trackt-health snooze off` \
                 ends that."
            ),
            None if ended == 0 => "There was no snooze to end.".to_owned(),
            None => "The snooze is over. The next run tells what is still bad.".to_owned(),
        }
    })
}

pub fn ack(env: &Environment, check: Option<&str>) -> Exit {
    change(env, check, |journal, config| {
        let now = journal.now;
        let names = mute::ack(journal.state(), check, now);
        if names.is_empty() {
            return format!(
                "There is nothing to acknowledge: {} raising an alert.",
                check.map_or("no check is".to_owned(), |name| format!("{name} is not"))
            );
        }
        tick::update_item(config, journal);
        format!(
            "Acknowledged {}. You will hear again on a recovery, or if things worsen.",
            names.join(", ")
        )
    })
}

/// Prints what `edit` returns, once its change is stored.
fn change(
    env: &Environment,
    check: Option<&str>,
    edit: impl FnOnce(&mut Journal<'_>, &Config) -> String,
) -> Exit {
    let config = config_in_effect(env);
    say(tick::edit_state(env, &config, |journal| {
        if let Some(name) = check {
            ensure!(
                config.check(name).is_some() || journal.state().checks.contains_key(name),
                "there is no check named `{name}`"
            );
        }
        Ok(edit(journal, &config))
    })?);
    Ok(ExitCode::SUCCESS)
}
