//! `show`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};

use super::history::incident;
use super::status::{end_of_ack, part_rows};
use super::terminal::{self, DIM, Exit, paint, say};
use super::which_files::warn_of_config_fault;
use crate::alert::AlertSelection;
use crate::base::debug::OrLog;
use crate::base::moment::{DAY, Moment, Zone, span};
use crate::base::verdict::Reasons;
use crate::base::{redact, text};
use crate::config::{Check, Definition, Setup};
use crate::probe::KINDS;
use crate::probe::job::{self, JobRecord, OK_EXIT, PastRun, declared_limits, stored};
use crate::probe::peer::PeerCheck;
use crate::run::overview::{self, CheckStatus, Label, Overview, Question};
use crate::store::history::{self, Incident};
use crate::store::outputs;
use crate::sys::clock;

pub fn show(setup: &Setup, typed: &[String], json: bool) -> Exit {
    let now = clock::now();
    warn_of_config_fault(setup);
    let question = Question { names: typed, ..Question::default() };
    let Overview { checks, selection, last_run, .. } =
        overview::gather(&setup.folder, setup.config(), question, now)?;
    // A history that cannot be read must not keep the rest from a person.
    let history = history::gather(&setup.folder, setup.config().stale_after, INCIDENTS_WITHIN, now);
    let mut incidents =
        history.or_log("read the history").map(|history| history.incidents).unwrap_or_default();
    incidents.retain(|incident| selection.includes(&incident.alert()));
    let stale = overview::staleness(last_run, setup.config(), now);

    for (index, status) in checks.into_iter().enumerate() {
        let own =
            incidents.extract_if(.., |incident| incident.alert().check == status.name).collect();
        let subject = subject_of(&status, &selection);
        let shown = Shown { subject, stale: stale.clone(), ..gather(setup, status, own, now) };
        if json {
            terminal::say_json(&shown)?;
        } else {
            if index > 0 {
                say("");
            }
            print(&shown, now);
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The check's name, or the names of its parts if only those were asked for.
fn subject_of(status: &CheckStatus, selection: &AlertSelection) -> String {
    if !status.is_of_parts {
        return status.name.clone();
    }
    let parts = selection.names().iter().filter(|id| id.check == status.name);
    AlertSelection::from(Vec::from_iter(parts.cloned())).to_string()
}

fn print(shown: &Shown, now: Moment) {
    say(format!("{}\n", headline(shown, now)));
    terminal::table(facts(shown, now).map(|(subject, fact)| [paint(DIM, subject), fact]));

    let CheckStatus { name, peer_checks, .. } = &shown.status;
    if !peer_checks.is_empty() {
        say("\nIts checks:");
        terminal::table(peer_checks.iter().map(|it| peer_row(name, it, shown.stale.is_some())));
    } else if let parts @ [_, ..] = &part_rows(&shown.status, shown.stale.is_some(), now)[..] {
        say("\nIts parts in trouble:");
        terminal::table(parts.iter().cloned());
    }

    say(format!("\n{}", origin(shown)));
    let mut keys: Vec<_> = shown.keys.iter().collect();
    keys.sort_by_key(|(name, _)| KINDS.iter().all(|kind| kind.key.name != *name));
    terminal::table_verbatim(keys.into_iter().map(|(name, value)| key_row(name, value, shown)));

    if !shown.runs.is_empty() {
        say("\nIts last runs:");
        terminal::table(shown.runs.iter().map(|run| {
            let length = run.ended.map(|ended| span(ended.since(run.started)));
            [run.started.brief(), length.unwrap_or_default(), text::one_line(&run.status)]
        }));
    }
    if !shown.incidents.is_empty() {
        say("\nIts last incidents:");
        terminal::table(shown.incidents.iter().map(incident));
    }
    if let Some(output) = &shown.output {
        say("\nThe output of its last bad run:");
        output.lines().for_each(|line| say(format!("  {line}").trim_end()));
    }
}

fn key_row(name: &str, value: &Value, shown: &Shown) -> [String; 2] {
    let mut words = in_words(value);
    if shown.last_call_only.contains(&name) {
        words += " (a flag of its last call, which counted for that call only)";
    }
    [paint(DIM, name), words]
}

fn peer_row(peer: &str, check: &PeerCheck, is_stale: bool) -> [String; 3] {
    let style = terminal::style_of(check.verdict.filter(|_| !is_stale));
    let remark = if check.muted { paint(DIM, " [muted there]") } else { String::new() };
    [
        paint(style, check.verdict.map_or(Label::Stale, Label::Verdict)),
        format!("{peer}/{}", check.name),
        check.reason.clone() + &remark,
    ]
}

fn headline(shown: &Shown, now: Moment) -> String {
    let CheckStatus { verdict, since, .. } = &shown.status;
    let fresh = verdict.verdict().filter(|_| shown.stale.is_none());
    let since = since.map(|at| format!(" since {} ({})", at.brief(), span(now.since(at))));
    let name = &shown.subject;
    format!("{name} is {}{}", paint(terminal::style_of(fresh), verdict), since.unwrap_or_default())
}

fn facts(shown: &Shown, now: Moment) -> impl Iterator<Item = (&str, String)> {
    let check = &shown.status;
    let when = |is_so: bool, words: &str| is_so.then(|| words.to_owned());
    let until = |end: Moment| format!("until {}", end.brief());
    let bad_run = if check.failed_runs.is_some() { "failed run" } else { "bad run" };
    let streak = format!("{} in a row", text::count(check.bad_runs(), bad_run));
    let facts = [
        ("note", shown.note.clone()),
        ("stale", shown.stale.as_ref().map(|why| format!("{why} (try `trackt-health doctor`)"))),
        ("checked", check.checked_at.map(|at| format!("{} ago", span(now.since(at))))),
        ("next run", shown.next_run.map(Moment::brief)),
        ("streak", when(check.bad_runs() > 0, &streak)),
        ("pending", check.pending.as_ref().map(|it| format!("{}: {}", it.verdict, it.reasons))),
        (
            "flapping",
            when(check.flapping, "only a change for the worse is notified until it settles"),
        ),
        (
            "escalated",
            when(
                check.belongs_in_item,
                "it is in the attention file, or goes in when that is free",
            ),
        ),
        (
            "muted",
            when(check.muted_on_peer, "on the peer, so it is not notified or escalated here"),
        ),
        ("acknowledged", when(check.acked, &end_of_ack(check.acked_until))),
        ("ack note", check.ack_note.clone()),
        ("snoozed", check.snoozed_until.map(until)),
        ("paused", check.paused_until.map(until)),
    ];
    let reasons =
        check.reasons_beside_parts().into_iter().map(|reason| ("reason", reason.to_owned()));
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
        Value::String(text) if !text.is_empty() => text::one_line(text),
        Value::Array(values) => values.iter().map(in_words).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

const LAST_INCIDENTS: usize = 5;
const INCIDENTS_WITHIN: Duration = DAY.saturating_mul(365);

/// All that a person needs to act on one check.
#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub status: CheckStatus,
    /// The check's name, or the names of some of its parts.
    #[serde(skip)]
    pub subject: String,
    /// Why the stored verdict is too old to trust, if it is.
    pub stale: Option<String>,
    pub note: Option<String>,
    /// `FILE:LINE`. It is empty for a check that no file has.
    pub defined_in: Vec<String>,
    pub keys: Map<String, Value>,
    /// Those of `keys` that a job's last call gave as flags, and that its next call will not use.
    pub last_call_only: Vec<&'static str>,
    /// Oldest first.
    pub incidents: Vec<Incident>,
    /// A job's last runs and reports, oldest first.
    pub runs: Vec<PastRun>,
    /// A job's next time by its `schedule`.
    pub next_run: Option<Moment>,
    pub output: Option<String>,
    pub output_file: Option<PathBuf>,
}

/// All but `subject` and `stale`. `incidents` are those of this check, oldest first.
fn gather(
    setup: &Setup,
    mut status: CheckStatus,
    mut incidents: Vec<Incident>,
    now: Moment,
) -> Shown {
    let (folder, config) = (&*setup.folder, setup.config());
    let name = &status.name.clone();
    let check = config.check_on_or_off(name);
    let Definition { places, mut keys } =
        check.map(|check| Definition::of(check, setup)).unwrap_or_default();
    keys.remove("note");

    // Hide secrets again: a reason may have been stored before the config had that secret.
    let hide = |reasons: &Reasons| Reasons::new(reasons.iter());
    status.reasons = hide(&status.reasons);
    for part in status
        .parts
        .values_mut()
        .chain(status.flapping_parts.values_mut())
        .chain(&mut status.itself)
    {
        part.reason = redact::line(&part.reason);
    }
    if let Some(pending) = &mut status.pending {
        pending.reasons = hide(&pending.reasons);
    }
    incidents.drain(..incidents.len().saturating_sub(LAST_INCIDENTS));
    for incident in &mut incidents {
        incident.cause = redact::line(&incident.cause);
    }
    let (job, next_run) = check.and_then(|check| job_of(check, setup, now)).unwrap_or_default();
    let declared = check.and_then(|check| declared_limits(&check.source));
    let mut last_call_only = Vec::new();
    if job.flags.ok_exit.is_some() && declared.is_some_and(|limits| limits.ok_exit.is_none()) {
        last_call_only.push(OK_EXIT.name());
    }
    // The output is the whole check's, and says nothing of a part that is OK.
    let is_relevant = !status.is_of_parts || !status.parts.is_empty();
    let kept = outputs::read(folder, name).filter(|_| is_relevant);
    // A failure that `allow_failures` covers gave no bad reading, so only the job's record has it.
    let of_job = job.failures.last().map(|it| &it.outcome.output).filter(|it| !it.is_empty());
    let output = of_job.or(kept.as_ref());
    Shown {
        subject: String::new(),
        status,
        stale: None,
        note: check.and_then(|check| check.note.clone()),
        defined_in: places,
        keys: redact::shown_keys(&keys),
        last_call_only,
        incidents,
        runs: job.history.runs.clone(),
        next_run,
        output_file: (kept.is_some() && kept.as_ref() == output)
            .then(|| outputs::file(folder, name)),
        output: output.map(|output| redact::lines(output.as_str())),
    }
}

/// The record and the next scheduled time, if the check is a job.
fn job_of(check: &Check, setup: &Setup, now: Moment) -> Option<(JobRecord, Option<Moment>)> {
    let declared = declared_limits(&check.source)?;
    let record = stored::read_current(&setup.folder, &check.name).or_log("read the job's record");
    let record = record.flatten().unwrap_or_default();
    let limits = declared.or(&record.flags);
    Some((record, limits.schedule.value().and_then(|schedule| schedule.after(now, Zone::HOST))))
}
