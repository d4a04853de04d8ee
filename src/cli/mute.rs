//! `snooze` and `ack`.

use std::process::ExitCode;

use super::arguments::duration;
use super::terminal::{Exit, say};
use super::which_files::warn_of_config_fault;
use crate::base::keys::values;
use crate::config::Setup;
use crate::run::edits::{self, SnoozeEnd, in_words};

/// One of `words` is a length of time or `off`, and the others are names.
pub fn snooze(setup: &Setup, mut words: Vec<String>) -> Exit {
    let is_off = |word: &String| word.eq_ignore_ascii_case("off");
    let length = words.iter().position(|word| is_off(word) || values::parse_duration(word).is_ok());
    let mistyped = || words.iter().position(|word| word.starts_with(char::is_numeric));
    let length = words.remove(length.or_else(mistyped).unwrap_or(0));
    let length = if is_off(&length) { None } else { Some(duration("the snooze", &length)?) };
    warn_of_config_fault(setup);
    say(match length {
        Some(length) => {
            let (checks, until) = edits::snooze(setup, &words, length)?;
            let (checks, until) = (in_words(&checks), until.brief());
            format!(
                "Snoozed {checks} until {until}. You will then be notified of whatever is still \
                 bad."
            )
        }
        None => match edits::end_snooze(setup, &words)? {
            SnoozeEnd::Ended => {
                "The snooze is over. The next run notifies you of whatever is still bad.".into()
            }
            SnoozeEnd::WasNotSnoozed => "There was no snooze to end.".into(),
            SnoozeEnd::StillSnoozed(name) => format!(
                "{name} is still snoozed, because all checks are. To end that, run `trackt-health \
                 snooze off`."
            ),
        },
    });
    Ok(ExitCode::SUCCESS)
}

pub fn ack(setup: &Setup, checks: &[String], note: Option<&str>) -> Exit {
    warn_of_config_fault(setup);
    let acked = edits::ack(setup, checks, note)?;
    if acked.is_empty() {
        let nobody = match checks {
            [] => "no check is".to_owned(),
            [name] => format!("{name} is not"),
            _ => "none of them is".to_owned(),
        };
        say(format!("There is nothing to acknowledge: {nobody} raising an alert."));
    } else {
        say(format!(
            "Acknowledged {}. You will be notified if things recover, get worse, or improve \
             for an hour and then relapse.",
            in_words(&acked)
        ));
    }
    Ok(ExitCode::SUCCESS)
}

pub fn undo_ack(setup: &Setup, checks: &[String]) -> Exit {
    warn_of_config_fault(setup);
    say(match edits::undo_ack(setup, checks)?.as_slice() {
        [] => "There was no acknowledgement to undo.".to_owned(),
        undone => format!(
            "Undid the acknowledgement of {}. The next run escalates and reminds as before.",
            in_words(undone)
        ),
    });
    Ok(ExitCode::SUCCESS)
}
