//! `status`.

use super::attention::return_in_words;
use super::terminal::{self, BAD, DIM, Exit, paint, say, wrong_usage};
use super::views::status::{self, HeldDelivery, HoldCause, SlotStatus, Status};
use super::which_files::warn_of_config_fault;
use crate::base::moment::{Moment, span};
use crate::base::text;
use crate::base::verdict::{Verdict, worst_first};
use crate::config::{Config, Setup};
use crate::notify::attention::{CLEAR_COMMAND, Holder};
use crate::notify::message::leftover_advice;
use crate::probe::peer::PeerCheck;
use crate::run::overview::{self, CheckStatus, Label, Overview};
use crate::sys::clock;

pub fn status(setup: &Setup, json: bool, names: &[String]) -> Exit {
    warn_of_config_fault(setup);
    let (config, now) = (setup.config(), clock::now());
    let status = status::gather(&setup.folder, config, names, now).map_err(wrong_usage)?;
    if json {
        terminal::say_json(&status)?
    } else {
        print(&status, config, now)
    }
    Ok(status.exit.into())
}

/// `status --line`. It runs at every shell prompt, so it neither reads the attention file nor warns
/// of a broken config.
pub fn line(setup: &Setup, names: &[String]) -> Exit {
    let Overview { verdict, exit, checks, .. } =
        overview::gather(&setup.folder, setup.config(), names, clock::now())
            .map_err(wrong_usage)?;
    let counted = checks.iter().filter(|check| check.alert || !names.is_empty());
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
        let of_peer = bad_of_peer(check).map(|there| {
            let [verdict, name, words] = peer_row(&check.name, there, is_stale);
            [verdict, format!("  {name}"), String::new(), words]
        });
        [row(check, is_stale, config, now)].into_iter().chain(of_peer)
    }));
    say("");
    terminal::table(
        notes(status, now)
            .into_iter()
            .map(|(subject, note)| [paint(DIM, subject), text::one_line(&note)]),
    );
}

fn row(check: &CheckStatus, is_stale: bool, config: &Config, now: Moment) -> [String; 4] {
    let style = terminal::style_of(check.verdict.verdict().filter(|_| !is_stale));
    let mut length =
        check.since.map_or_else(String::new, |since| format!("for {}", span(now.since(since))));
    if check.verdict == Label::Paused {
        length = until(check.paused_until);
    } else if check.streak > 0 && check.verdict != Label::Off {
        length += &format!(", {}", text::count(check.streak as usize, "run"));
    }
    let runs_seldom = config.check(&check.name).is_some_and(|check| check.every.is_some());
    let remarks = [
        check.pending.as_ref().map(|pending| {
            format!(
                "pending {} for {}: {}",
                pending.verdict,
                text::count(pending.runs as usize, "run"),
                pending.reasons
            )
        }),
        check
            .checked_at
            .filter(|_| runs_seldom)
            .map(|at| format!("checked {} ago", span(now.since(at)))),
        (check.verdict == Label::Off).then(|| "switched off".to_owned()),
        check.flapping.then(|| {
            "flapping, so only a change for the worse is notified until it settles".to_owned()
        }),
        check.acked.then(|| "acknowledged until it recovers or worsens".to_owned()),
        check.snoozed_until.filter(|_| check.streak > 0).map(|_| "snoozed".to_owned()),
        (!check.alert).then(|| "no alerts".to_owned()),
    ];
    let remarks = remarks.into_iter().flatten().map(|remark| paint(DIM, format!("[{remark}]")));
    let words: Vec<String> = Some(check.reasons.to_string())
        .filter(|reasons| !reasons.is_empty())
        // A peer's reasons have rows of their own.
        .filter(|_| check.verdict.verdict().is_none() || bad_of_peer(check).next().is_none())
        .into_iter()
        .chain(remarks)
        .collect();
    [paint(style, check.verdict), check.name.clone(), length, words.join(" ")]
}

fn bad_of_peer(check: &CheckStatus) -> impl Iterator<Item = &PeerCheck> {
    check.peer_checks.iter().filter(|there| there.verdict.is_some_and(Verdict::is_bad))
}

pub(super) fn peer_row(peer: &str, check: &PeerCheck, is_stale: bool) -> [String; 3] {
    let style = terminal::style_of(check.verdict.filter(|_| !is_stale));
    let remark = if check.muted { paint(DIM, " [muted there]") } else { String::new() };
    [
        paint(style, check.verdict.map_or(Label::Stale, Label::Verdict)),
        format!("{peer}/{}", check.name),
        check.reason.clone() + &remark,
    ]
}

fn until(end: Option<Moment>) -> String {
    end.map_or_else(|| "all week".to_owned(), |end| format!("until {}", end.brief()))
}

fn attention_note(slot: &SlotStatus, now: Moment) -> String {
    let file = slot.file.display();
    let note = match &slot.holder {
        Holder::Us => format!("{file} holds our REQUEST"),
        _ if slot.can_be_cleared && slot.edited => {
            format!("{} with `{CLEAR_COMMAND}`", leftover_advice(&slot.file))
        }
        _ if slot.can_be_cleared => leftover_advice(&slot.file),
        _ if slot.edited => {
            format!("{file} holds our item, which someone has edited; `{CLEAR_COMMAND}` removes it")
        }
        _ if !slot.enabled => return "switched off".to_owned(),
        Holder::Nobody => format!("{file} is free"),
        Holder::Other(holds) => format!("{file} holds {holds}, which we leave alone"),
    };
    match slot.returns_at {
        Some(at) => format!("{note}; {}", return_in_words(at, now)),
        None => note,
    }
}

fn notes(status: &Status, now: Moment) -> Vec<(&str, String)> {
    let held = status.held.iter().filter_map(held_note);
    let snoozes = status.snoozes.iter().map(|snooze| {
        (
            "snoozed",
            format!(
                "{} until {}",
                snooze.check.as_deref().unwrap_or("every check"),
                snooze.until.brief()
            ),
        )
    });
    let quiet = status
        .quiet
        .iter()
        .map(|quiet| ("quiet", format!("{} {}", quiet.channel, until(quiet.until))));
    let toasts = (!status.toasts).then(|| ("toasts", "switched off".to_owned()));
    let faults = status.faults.iter().map(|fault| ("fault", fault.clone()));
    [("attention", attention_note(&status.attention, now))]
        .into_iter()
        .chain(held)
        .chain(snoozes)
        .chain(quiet)
        .chain(toasts)
        .chain(faults)
        .collect()
}

fn held_note(held: &HeldDelivery) -> Option<(&'static str, String)> {
    const HEADLESS: &str = "on a host with no desktop, set `toast = false`";
    let unsent = held.checks.iter().filter(|check| !held.sent_otherwise.contains(check));
    let unsent = unsent.map(String::as_str).collect::<Vec<_>>().join(", ");
    let HeldDelivery { channel, since, cause, .. } = held;
    let next_try = match (cause, held.waits_until) {
        (HoldCause::Snoozed, _) => "; it waits for the snooze to end".to_owned(),
        (_, Some(end)) => format!("; the next try is after {}", end.brief()),
        (HoldCause::QuietHours, None) => String::new(),
        (_, None) => "; the next run tries again".to_owned(),
    };
    let note = format!("{channel} about {unsent}, since {}: {cause}{next_try}", since.brief());
    Some(match cause {
        HoldCause::NoDesktop if held.is_headless && unsent.is_empty() => return None,
        HoldCause::NoDesktop if held.is_headless => ("held", note),
        HoldCause::NoDesktop if unsent.is_empty() => {
            ("toasts", format!("none is shown; {HEADLESS}"))
        }
        HoldCause::NoDesktop => ("held", format!("{note}; {HEADLESS}")),
        _ => ("held", note),
    })
}
