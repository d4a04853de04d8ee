//! `show`.

use std::process::ExitCode;

use serde_json::Value;

use super::history;
use super::status::peer_row;
use super::terminal::{self, DIM, Exit, paint, say, wrong_usage};
use super::views::show::{self, Shown};
use super::which_files::warn_of_config_fault;
use crate::base::moment::{Moment, span};
use crate::base::text;
use crate::config::Setup;
use crate::probe::{KINDS, job};
use crate::run::overview::CheckStatus;
use crate::sys::clock;

pub fn show(setup: &Setup, name: &str, json: bool) -> Exit {
    let now = clock::now();
    warn_of_config_fault(setup);
    let shown = show::gather(setup, name, now).map_err(wrong_usage)?;
    if json {
        terminal::say_json(&shown)?;
    } else {
        print(&shown, now);
    }
    Ok(ExitCode::SUCCESS)
}

fn print(shown: &Shown, now: Moment) {
    say(format!("{}\n", headline(shown, now)));
    terminal::table(facts(shown, now).map(|(subject, fact)| [paint(DIM, subject), fact]));

    let CheckStatus { name, peer_checks, .. } = &shown.status;
    if !peer_checks.is_empty() {
        say("\nIts checks:");
        terminal::table(peer_checks.iter().map(|it| peer_row(name, it, shown.stale.is_some())));
    }

    say(format!("\n{}", origin(shown)));
    let mut keys: Vec<_> = shown.keys.iter().collect();
    keys.sort_by_key(|(name, _)| KINDS.iter().all(|kind| kind.key.name != *name));
    terminal::table(keys.into_iter().map(|(name, value)| [paint(DIM, name), in_words(value)]));

    if !shown.runs.is_empty() {
        say("\nIts last runs:");
        terminal::table(shown.runs.iter().map(|run| {
            let length = run.ended.map(|ended| span(ended.since(run.started)));
            [run.started.brief(), length.unwrap_or_default(), text::one_line(&run.status)]
        }));
    }
    if !shown.incidents.is_empty() {
        say("\nIts last incidents:");
        terminal::table(shown.incidents.iter().map(history::incident));
    }
    if let Some(output) = &shown.output {
        say("\nThe output of its last bad run:");
        output.lines().for_each(|line| say(format!("  {line}").trim_end()));
    }
}

fn headline(shown: &Shown, now: Moment) -> String {
    let CheckStatus { name, verdict, since, .. } = &shown.status;
    let fresh = verdict.verdict().filter(|_| shown.stale.is_none());
    let since = since.map(|at| format!(" since {} ({})", at.brief(), span(now.since(at))));
    format!("{name} is {}{}", paint(terminal::style_of(fresh), verdict), since.unwrap_or_default())
}

fn facts(shown: &Shown, now: Moment) -> impl Iterator<Item = (&str, String)> {
    let check = &shown.status;
    let when = |is_so: bool, words: &str| is_so.then(|| words.to_owned());
    let until = |end: Moment| format!("until {}", end.brief());
    let streak = format!("{} in a row", text::count(check.streak as usize, "bad run"));
    let facts = [
        ("note", shown.note.clone()),
        ("stale", shown.stale.as_ref().map(|why| format!("{why} (try `trackt-health doctor`)"))),
        ("checked", check.checked_at.map(|at| format!("{} ago", span(now.since(at))))),
        ("next run", shown.next_run.map(Moment::brief)),
        ("streak", when(check.streak > 0, &streak)),
        ("pending", check.pending.as_ref().map(|it| format!("{}: {}", it.verdict, it.reasons))),
        (
            "flapping",
            when(check.flapping, "only a change for the worse is notified until it settles"),
        ),
        (
            "escalated",
            when(
                check.escalated && !check.acked && !check.muted_on_peer,
                "it is in the attention file, or goes in when that is free",
            ),
        ),
        (
            "muted",
            when(check.muted_on_peer, "on the peer, so it is not notified or escalated here"),
        ),
        ("acknowledged", when(check.acked, "until it recovers or worsens")),
        ("ack note", check.ack_note.clone()),
        ("snoozed", check.snoozed_until.map(until)),
        ("paused", check.paused_until.map(until)),
    ];
    let reasons = check.reasons.iter().map(|reason| ("reason", reason.to_owned()));
    reasons.chain(facts.into_iter().filter_map(|(subject, fact)| Some((subject, fact?))))
}

fn origin(shown: &Shown) -> String {
    match shown.defined_in.as_slice() {
        [] if shown.status.kind == Some("own") => {
            "It is trackt-health's check of itself.".to_owned()
        }
        [] if shown.keys.is_empty() => "It is no longer in the config.".to_owned(),
        [] if shown.keys.contains_key(job::KIND.key.name) => {
            "It is a job with no entry in the config. Its first `job` or `report` call created it:"
                .to_owned()
        }
        [] => "It is in no config file:".to_owned(),
        [only] => format!("It is defined at {only}"),
        [first, rest @ ..] => {
            format!("It is defined at {first} and changed at {}", rest.join(" and "))
        }
    }
}

fn in_words(value: &Value) -> String {
    match value {
        Value::String(text) => text::one_line(text),
        Value::Array(values) => values.iter().map(in_words).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
