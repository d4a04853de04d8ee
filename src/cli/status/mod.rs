//! `status`.

mod gather;
mod notes;
mod rows;

use self::gather::Status;
pub(super) use self::gather::gather;
use self::notes::notes;
use self::rows::row;
pub(super) use self::rows::{end_of_ack, part_rows};
use super::terminal::{self, BAD, DIM, Exit, paint, say};
use super::which_files::warn_of_config_fault;
use crate::base::moment::{Moment, span};
use crate::base::text;
use crate::base::verdict::{Verdict, worst_first};
use crate::config::{Config, Setup};
use crate::run::overview::{self, Label, Overview, Question};
use crate::sys::clock;

pub fn status(setup: &Setup, json: bool, question: Question<'_>) -> Exit {
    warn_of_config_fault(setup);
    let (config, now) = (setup.config(), clock::now());
    let status = gather(&setup.folder, config, question, now)?;
    if json {
        terminal::say_json(&status)?
    } else {
        print(&status, config, now)
    }
    Ok(status.exit.into())
}

/// `status --line`. It runs at every shell prompt, so it neither reads the attention file nor warns
/// of a broken config.
pub fn line(setup: &Setup, question: Question<'_>) -> Exit {
    let Overview { verdict, exit, checks, .. } =
        overview::gather(&setup.folder, setup.config(), question, clock::now())?;
    let counted = checks.iter().filter(|check| check.alert || !question.names.is_empty());
    let bad = counted.filter(|check| check.last_verdict.is_some_and(Verdict::is_bad));
    let bad = worst_first(bad, |check| check.last_verdict.unwrap_or_default());
    say(match bad.as_slice() {
        [only] if verdict != Label::Stale => format!("{verdict} {}", only.name),
        [worst, others @ ..] if verdict != Label::Stale => {
            format!("{verdict} {} +{}", worst.name, others.len())
        }
        _ => verdict.to_string(),
    });
    Ok(exit.into())
}

pub(super) fn print(status: &Status, config: &Config, now: Moment) {
    let is_stale = status.verdict == Label::Stale;
    let freshness = match (&status.stale_because, status.last_run) {
        // The timer works, so `doctor` would find nothing. The check's row says what it waits for.
        (Some(stale), _) if stale.check.is_some() => text::one_line(&stale.reason),
        (Some(stale), _) => {
            format!("{} (try `trackt-health doctor`)", text::one_line(&stale.reason))
        }
        (None, at) => format!("last run {} ago", span(now.since(at.unwrap_or(now)))),
    };
    let style = status.verdict.verdict().map_or(BAD, |verdict| terminal::style_of(Some(verdict)));
    say(format!("{} on {}, {freshness}\n", paint(style, status.verdict), status.host));
    terminal::table(status.checks.iter().flat_map(|check| {
        [row(check, is_stale, config, now)].into_iter().chain(part_rows(check, is_stale, now))
    }));
    say("");
    terminal::table(
        notes(status, now)
            .into_iter()
            .map(|(subject, note)| [paint(DIM, subject), text::one_line(&note)]),
    );
}
