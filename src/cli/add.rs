//! `add`.

use std::process::ExitCode;

use super::arguments::NewCheck;
use super::own_line;
use super::terminal::{self, Exit, say, wrong_usage};
use crate::base::verdict::Reading;
use crate::base::{redact, text};
use crate::config::Setup;
use crate::config::edit::starter::{HostCheck, PREAMBLE};
use crate::config::edit::{self, AddedCheck, OnlineGate};
use crate::probe;
use crate::run::checks::Selection;
use crate::run::job;
use crate::sys::clock;
use crate::sys::environment::Environment;
use crate::timer::install::first_config::{self, FirstConfig};
use crate::timer::request::{self, Answered, Files, Reply, Request};
use crate::timer::{self, Timer};

const AS_THE_TIMER: &str = "\nThe check was tried in the timer's environment, which has its own \
    PATH and none of this shell's variables. If it works in this shell, run `trackt-health doctor` \
    to compare the two.";

pub fn add(setup: &Setup, timer: Option<&Timer>, new: &NewCheck) -> Exit {
    let (name, keys) = (&new.name, new.flags.keys(&setup.env)?);
    if keys.is_empty() {
        return Err(wrong_usage(
            "say what to watch: a command after `--`, or a probe such as --disk (see \
             `trackt-health add --help`)",
        ));
    }
    let first =
        if setup.config_is_yet_to_be_written() && !setup.settings.is_set(Environment::CONFIG) {
            first_config::before_install(setup, timer, Some(name))
        } else {
            FirstConfig { text: PREAMBLE.to_owned(), remarks: Vec::new(), left_out: Vec::new() }
        };
    let is_job = keys.contains_key(probe::job::KIND.key.name);
    let AddedCheck { check, draft, placed, online_gate, displaces_a_job } =
        edit::add_check(setup, name, keys, new.replace, &first.text, &terminal::warn)?;
    if displaces_a_job {
        job::names::forget(setup, name)?;
    }
    job::names::make_room(setup);
    for remark in first.remarks {
        say(remark);
    }
    let (verb, preposition) =
        if placed.is_replacement { ("Replaced", "in") } else { ("Added", "to") };
    say(format!("{verb} {name} {preposition} {}.", placed.file.display()));
    placed.remark().into_iter().for_each(say);
    online_gate.and_then(|gate| about_being_offline(gate, setup, timer)).into_iter().for_each(say);
    say("");
    draft.warnings.iter().for_each(terminal::warn);

    if !check.enabled || check.pause.contains(clock::now()) {
        say("It was not tried, because it is paused or switched off.");
        return Ok(ExitCode::SUCCESS);
    }
    let Some(reading) = try_once(setup, timer, name, is_job) else {
        if is_job {
            say(format!(
                "It is STALE until the job first runs. Start the job like this: trackt-health job \
                 {name} -- COMMAND"
            ));
        }
        return Ok(ExitCode::SUCCESS);
    };
    if reading.verdict.is_bad() && !placed.is_replacement && !is_job {
        say("\nNobody has been notified. The next run does that, if the check is still bad.");
    }
    if let Some(hint) = check.source.probe.hint(&draft, reading.verdict) {
        say(format!("\n{hint}"));
        if let Some(flags) = check.source.probe.hinted_flags() {
            let replace: &[&str] = if new.replace { &[] } else { &["--replace"] };
            say(format!("  {}", typed_line_with(&[replace, flags].concat())));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Our own command line with more flags, ready to paste. A line with a secret is only described:
/// pasted with that hidden, it would replace the secret in the config.
fn typed_line_with(flags: &[&str]) -> String {
    let typed = own_line::words().iter();
    let mut words: Vec<String> = typed.map(|word| word.to_string_lossy().into_owned()).collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, flags.iter().map(|&flag| flag.to_owned()));
    // Only a NUL cannot be quoted, and no argument has one.
    let line = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    let shown = redact::lines(&line);
    if shown == text::printable_lines(&line) {
        format!("trackt-health {}", shown.trim_end())
    } else {
        format!("the same command again, with `{}` after the check's name", flags.join(" "))
    }
}

/// Shows and records what the check says to the timer, or else to this shell.
fn try_once(setup: &Setup, timer: Option<&Timer>, name: &str, is_job: bool) -> Option<Reading> {
    let request = Request::Check(Selection::Trial(name.to_owned()));
    let Answered { reply, mut hindrance } = request::ask(setup, timer, Files::Callers, &request);
    if timer.is_none() {
        hindrance = Some("no user manager was found for this home folder".to_owned());
    }
    // The warnings of a hindrance would only repeat it.
    if let (Reply::Checked(Ok(checked)), None) = (&reply, &hindrance) {
        checked.warnings.iter().for_each(terminal::warn);
    }
    let reading = reply.readings().remove(name)?;
    let verdict = terminal::verdict(reading.verdict);
    terminal::table([[verdict, name.to_owned(), reading.reasons.to_string()]]);
    match hindrance {
        // A job's reading comes from its record, so the environment makes no difference.
        _ if is_job => {}
        Some(cause) => say(format!(
            "\nThe check was tried in this shell, not in the timer's environment: {cause}."
        )),
        None if reading.verdict.is_bad() => say(AS_THE_TIMER),
        None => {}
    }
    Some(reading)
}

fn about_being_offline(gate: OnlineGate, setup: &Setup, timer: Option<&Timer>) -> Option<String> {
    match gate {
        OnlineGate::Added(gate) => Some(format!(
            "It runs only while {gate} is OK, so it raises no alert while you are offline."
        )),
        OnlineGate::Missing if timer::has_desktop(&setup.env, timer) => {
            let name = HostCheck::Online.name();
            let add = HostCheck::Online.add_command(name);
            Some(format!(
                "It will alert whenever you are offline. To avoid that, run `{add}`, and \
                 give this check `after = \"{name}\"`."
            ))
        }
        OnlineGate::Missing => None,
    }
}
