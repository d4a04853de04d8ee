//! `snooze` and `ack`.

use std::process::ExitCode;
use std::time::Duration;

use super::terminal::say;
use super::{Exit, config_in_effect, duration};
use crate::config::{Config, Setup};
use crate::decide::mute;
use crate::journal::{Event, Journal};
use crate::keys::values;
use crate::state::Mute;
use crate::{names, tick};

/// One of `words` is a length of time or `off`, and the others are names.
pub fn snooze(setup: &Setup, mut words: Vec<String>) -> Exit {
    let is_off = |word: &String| word.eq_ignore_ascii_case("off");
    let length = words.iter().position(|word| is_off(word) || values::parse_duration(word).is_ok());
    let mistyped = || words.iter().position(|word| word.starts_with(char::is_numeric));
    let length = words.remove(length.or_else(mistyped).unwrap_or(0));
    if is_off(&length) {
        wake(setup, &words)
    } else {
        snooze_for(setup, duration("the snooze", &length)?, &words)
    }
}

fn snooze_for(setup: &Setup, length: Duration, checks: &[String]) -> Exit {
    change(setup, checks, |journal, _| {
        let (now, until) = (journal.now, journal.now.plus(length));
        each_or_all(checks).for_each(|check| mute::snooze(journal.state(), check, length, now));
        journal.add([Event::Snoozed { checks: in_words(checks), until }]);
        format!(
            "Snoozed {} until {}. What is still bad then is told once.",
            in_words(checks),
            until.brief()
        )
    })
}

fn wake(setup: &Setup, checks: &[String]) -> Exit {
    change(setup, checks, |journal, _| {
        let now = journal.now;
        let ended: usize = each_or_all(checks).map(|it| mute::wake(journal.state(), it, now)).sum();
        journal.add((ended > 0).then(|| Event::SnoozeEnded { checks: in_words(checks) }));
        match checks.iter().find(|name| Mute::of(journal.state(), name, now).holds_notifications())
        {
            Some(name) => format!(
                "{name} stays under the snooze of every check. `trackt-health snooze off` \
                 ends that."
            ),
            None if ended == 0 => "There was no snooze to end.".to_owned(),
            None => "The snooze is over. The next run tells what is still bad.".to_owned(),
        }
    })
}

pub fn ack(setup: &Setup, checks: &[String]) -> Exit {
    change(setup, checks, |journal, config| {
        let now = journal.now;
        let acked: Vec<String> =
            each_or_all(checks).flat_map(|check| mute::ack(journal.state(), check, now)).collect();
        if acked.is_empty() {
            let nobody = match checks {
                [] => "no check is".to_owned(),
                [name] => format!("{name} is not"),
                _ => "none of them is".to_owned(),
            };
            return format!("There is nothing to acknowledge: {nobody} raising an alert.");
        }
        journal.add([Event::Acked { checks: in_words(&acked) }]);
        tick::update_item(config, journal);
        format!(
            "Acknowledged {}. You will hear again on a recovery, or if things worsen.",
            in_words(&acked)
        )
    })
}

pub fn undo_ack(setup: &Setup, checks: &[String]) -> Exit {
    change(setup, checks, |journal, config| {
        let undone: Vec<String> =
            each_or_all(checks).flat_map(|check| mute::undo_ack(journal.state(), check)).collect();
        if undone.is_empty() {
            return "There was no acknowledgement to undo.".to_owned();
        }
        journal.add([Event::AckUndone { checks: in_words(&undone) }]);
        tick::update_item(config, journal);
        format!(
            "Undid the acknowledgement of {}. The next run escalates and reminds as before.",
            in_words(&undone)
        )
    })
}

/// With no names it gives one `None`, which stands for every check.
fn each_or_all(checks: &[String]) -> impl Iterator<Item = Option<&str>> {
    checks.iter().map(|name| Some(name.as_str())).chain(checks.is_empty().then_some(None))
}

fn in_words(checks: &[String]) -> String {
    if checks.is_empty() { "every check".to_owned() } else { checks.join(", ") }
}

/// Prints what `edit` returns, once its change is stored. One unknown name changes nothing.
fn change(
    setup: &Setup,
    checks: &[String],
    edit: impl FnOnce(&mut Journal<'_>, &Config) -> String,
) -> Exit {
    let config = config_in_effect(setup);
    say(tick::edit_state(setup, |journal| {
        let configured = config.checks.iter().map(|check| &check.name);
        names::select(checks, configured.chain(journal.state().checks.keys()))?;
        Ok(edit(journal, config))
    })?);
    Ok(ExitCode::SUCCESS)
}
