//! `add`.

use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};

use super::arguments::NewCheck;
use super::terminal::{self, say};
use super::{Exit, wrong_usage};
use crate::check::Selection;
use crate::config::{self, Check, Texts, edit, jobs, starter};
use crate::environment::{Environment, TRACKT};
use crate::job::store;
use crate::os::clock;
use crate::probe::{self, Draft};
use crate::service::checks::{self, Mode, RunChecks};
use crate::service::request::Request;
use crate::service::timer::Timer;
use crate::state::folder::Folder;
use crate::text;
use crate::verdict::Reading;

const AS_THE_TIMER: &str = "\nThat is what the timer would see: it has none of this shell's \
     variables, and another PATH. `trackt-health doctor` compares the two.";

pub fn add(env: &Environment, timer: Option<&Timer>, new: &NewCheck) -> Exit {
    let (name, keys) = (&new.name, new.flags.keys(env)?);
    if keys.is_empty() {
        return Err(wrong_usage(
            "say what to watch: a command after `--`, or a probe such as --disk (see \
             `trackt-health add --help`)",
        ));
    }
    let folder = Folder::new(env);
    let is_job = keys.contains_key(probe::job::KIND.key.name);
    let displaces_a_job = !is_job && jobs::known(&folder)?.contains(name);
    ensure!(
        new.replace || !displaces_a_job,
        "there is a job named `{name}` already: remove it first, or give --replace"
    );
    let mut draft = Draft { keys, warnings: Vec::new() };
    let mut remark = None;
    let mut put = |texts: &mut Texts, draft: &Draft| {
        if texts.is_absent() {
            texts.main.text = first_config(env, name, &mut remark);
        }
        if !new.replace {
            let hint = |error| anyhow!("{error}, or give --replace");
            edit::CHECKS.ensure_new(texts, name).map_err(hint)?;
        }
        add_draft(env, texts, name, draft)
    };
    // A review may wait for the network, so it is done before the config is locked.
    let (unreviewed, _) = put(&mut edit::read(env)?, &draft)?;
    let context = probe::Context::new(&env.home);
    unreviewed.source.probe.review(&mut draft, &context).context("nothing was added")?;
    let (check, placed) = edit::rewrite(env, &terminal::warn, |texts| put(texts, &draft))?;
    if displaces_a_job {
        store::forget(&folder, name)?;
    }
    remark.into_iter().for_each(say);
    let (verb, preposition) =
        if placed.is_replacement { ("Replaced", "in") } else { ("Added", "to") };
    say(format!("{verb} {name} {preposition} {}.", placed.file.display()));
    placed.remark().into_iter().for_each(say);
    say("");
    draft.warnings.iter().for_each(terminal::warn);

    if !check.enabled || check.pause.contains(clock::now()) {
        say("It was not tried, because it is paused or switched off.");
        return Ok(ExitCode::SUCCESS);
    }
    let Some(reading) = try_once(env, timer, name, is_job) else {
        if is_job {
            say(format!("It is STALE until this has run: trackt-health job {name} -- COMMAND"));
        }
        return Ok(ExitCode::SUCCESS);
    };
    if let Some(hint) = check.source.probe.hint(&draft, reading.verdict) {
        say(format!("\n{hint}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// Shows what the check says to the timer, or else to this shell.
fn try_once(env: &Environment, timer: Option<&Timer>, name: &str, is_job: bool) -> Option<Reading> {
    let request =
        RunChecks { selection: Selection::WithoutGates(vec![name.to_owned()]), mode: Mode::Try };
    let as_timer = timer
        .context("there is no user manager")
        .and_then(|timer| timer.manager().ask(env, &request));
    let (answer, hindrance) = match as_timer {
        Ok(answer) => (answer, None),
        Err(error) => (request.answer(env), Some(text::one_line(&format!("{error:#}")))),
    };
    let reading = checks::readings(answer).remove(name)?;
    let verdict = terminal::verdict(reading.verdict);
    terminal::table([[verdict, name.to_owned(), reading.reasons.to_string()]]);
    match hindrance {
        // Its record reads the same from anywhere.
        _ if is_job => {}
        Some(cause) => say(format!("\nIt could be tried only from this shell: {cause}.")),
        None if reading.verdict.is_bad() => say(AS_THE_TIMER),
        None => {}
    }
    Some(reading)
}

/// Returns the new check as a run would read it.
fn add_draft(
    env: &Environment,
    texts: &mut Texts,
    name: &str,
    draft: &Draft,
) -> anyhow::Result<(Check, edit::Placed)> {
    let placed = edit::CHECKS.put(texts, name, draft.keys.clone())?;
    let config = config::parse_all(texts, env)
        .context("nothing was added, because the config would be refused")?;
    let check = config.check(name).or(config.switched_off(name));
    Ok((check.context("the new check cannot be read back")?.clone(), placed))
}

/// With no config the trackt check is in effect, and a first config must not drop it silently.
fn first_config(env: &Environment, adding: &str, remark: &mut Option<String>) -> String {
    if adding == TRACKT {
        return starter::PREAMBLE.to_owned();
    }
    let trackt = env.find_trackt();
    *remark = Some(match &trackt {
        Some(program) => format!(
            "There was no config. The new one keeps the trackt check, with {}.",
            program.display()
        ),
        None => {
            "There was no config. The new one has no trackt check, because trackt was not found."
                .to_owned()
        }
    });
    trackt
        .map_or_else(|| starter::PREAMBLE.to_owned(), |program| starter::watching_trackt(&program))
}
