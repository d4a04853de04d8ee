//! `snooze` and `ack`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;

use super::terminal::say;
use super::{Exit, config_in_effect};
use crate::config::Config;
use crate::decide::mute;
use crate::environment::Environment;
use crate::moment::Moment;
use crate::state::{Mute, Store};
use crate::tick;
use crate::{journal, slot};

pub fn snooze(env: &Environment, length: Duration, check: Option<&str>) -> Exit {
    change(env, check, |store, _, now| {
        mute::snooze(&mut store.state, check, length, now);
        format!(
            "Snoozed {} until {}. What is still bad then is told once.",
            check.unwrap_or("every check"),
            now.plus(length).brief()
        )
    })
}

pub fn wake(env: &Environment, check: Option<&str>) -> Exit {
    change(env, check, |store, _, now| {
        let ended = mute::wake(&mut store.state, check, now);
        match check.filter(|name| Mute::of(&store.state, name, now).holds_news()) {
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
    change(env, check, |store, config, now| {
        let names = mute::ack(&mut store.state, check);
        if names.is_empty() {
            return format!(
                "There is nothing to acknowledge: {} raising an alert.",
                check.map_or("no check is".to_owned(), |name| format!("{name} is not"))
            );
        }
        slot::reconcile(store, config, now);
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
    edit: impl FnOnce(&mut Store<'_>, &Config, Moment) -> String,
) -> Exit {
    let config = config_in_effect(env);
    say(tick::edit_state(env, &config, |store, now| {
        if let Some(name) = check {
            ensure!(
                config.check(name).is_some() || store.state.checks.contains_key(name),
                "there is no check named `{name}`"
            );
        }
        let report = edit(store, &config, now);
        journal::record(store, &config, None, now);
        Ok(report)
    })?);
    Ok(ExitCode::SUCCESS)
}
