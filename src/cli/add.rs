//! `add`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use toml_edit::{Array, Table, Value};

use super::arguments::NewCheck;
use super::terminal::{self, say};
use super::{Exit, run, wrong_usage};
use crate::check::{self, Observation};
use crate::config::{self, edit, starter};
use crate::environment::{Environment, TRACKT};
use crate::os::files;
use crate::state::State;
use crate::verdict::Verdict;

/// The PATH of a user unit.
const UNIT_PATH: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

pub fn add(env: &Environment, new: &NewCheck) -> Exit {
    let (name, file, keys) = (&new.name, env.config_file(), keys(new, env)?);
    if keys.is_empty() {
        return Err(wrong_usage(
            "say what to watch: a command after `--`, or a probe such as --disk (see \
             `trackt-health add --help`)",
        ));
    }
    let mut remark = None;
    let text = edit::rewrite(&file, |old| {
        let old = old.unwrap_or_else(|| first_config(env, name, &mut remark));
        ensure!(
            !edit::check_names(&old).contains(name),
            "there is a check named `{name}` already: edit {}, or remove it first",
            file.display()
        );
        let text = edit::with_check(&old, name, keys);
        config::parse(&text, env)
            .context("nothing was added, because the config would be refused")?;
        Ok(text)
    })?;
    remark.into_iter().for_each(say);
    say(format!("Added {name} to {}.\n", file.display()));

    // Its gates are left out: the person wants to see this check work.
    let mut config = config::parse(&text, env)?;
    config.checks.retain(|check| check.name == *name);
    config.checks.iter_mut().for_each(|check| check.after.clear());
    let observations = check::observe_afresh(&config);
    terminal::table(
        observations
            .iter()
            .map(|(name, observation)| run::row(name, observation, &State::default())),
    );
    let verdict = observations
        .into_values()
        .find_map(Observation::into_reading)
        .map(|reading| reading.verdict);
    let is_command = new.command.is_some() || !new.words.is_empty();
    if is_command && new.format.is_none() && verdict == Some(Verdict::Unparseable) {
        say("\nA command should print JSON. If its exit code is the verdict, remove the \
             check and add it with --format exit or --format nagios.");
    }
    Ok(ExitCode::SUCCESS)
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

fn keys(new: &NewCheck, env: &Environment) -> anyhow::Result<Table> {
    let text = |text: &Option<String>| text.as_deref().map(Value::from);
    let runs = |text: &Option<String>| {
        text.as_deref().map(|text| text.parse::<i64>().map_or_else(|_| text.into(), Value::from))
    };
    let path = |path: &Option<_>| {
        path.as_deref()
            .map(|path| for_config(path, env))
            .transpose()
            .map(|path| path.map(Value::from))
    };
    let mut words = new.words.clone();
    if let Some(program) = words.first_mut() {
        *program = program_for_config(program, env)?;
    }
    let artifacts = new
        .artifacts
        .iter()
        .map(|path| for_config(path, env))
        .collect::<anyhow::Result<Vec<_>>>()?;
    let keys = [
        ("command", text(&new.command).or(list(&words))),
        ("format", text(&new.format)),
        ("verdict", text(&new.verdict)),
        ("ok", list(new.ok.iter().map(|word| scalar(word)))),
        ("reasons", text(&new.reasons)),
        ("disk", path(&new.disk)?),
        ("min_free", text(&new.min_free)),
        ("pidfile", path(&new.pidfile)?),
        ("process", list(&new.process)),
        ("artifacts", list(&artifacts)),
        ("heartbeat", path(&new.heartbeat)?),
        ("max_age", text(&new.max_age)),
        ("unit", text(&new.unit)),
        ("system", new.system.map(Value::from)),
        ("timeout", text(&new.timeout)),
        ("after", list(&new.after)),
        ("every", text(&new.every)),
        ("alert", new.alert.map(Value::from)),
        ("escalate_after", runs(&new.escalate_after)),
        ("confirm_after", runs(&new.confirm_after)),
        ("recover_after", runs(&new.recover_after)),
        ("remind_every", text(&new.remind_every)),
    ];
    Ok(keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Option<Value> {
    Some(Array::from_iter(items)).filter(|array| !array.is_empty()).map(Value::from)
}

/// `false` and `200` are a boolean and a number, as they would be in the JSON.
fn scalar(word: &str) -> Value {
    word.parse::<Value>()
        .ok()
        .filter(|value| value.is_bool() || value.is_integer() || value.is_float() || value.is_str())
        .unwrap_or_else(|| word.into())
}

/// The timer starts in another folder than this shell.
fn for_config(path: &Path, env: &Environment) -> anyhow::Result<String> {
    let path = env.absolute(path)?;
    let short = path
        .strip_prefix(&env.home)
        .map_or(path.clone(), |rest| Path::new("~").join(rest).components().collect());
    short
        .into_os_string()
        .into_string()
        .ok()
        .with_context(|| format!("{} is not UTF-8, so a config cannot hold it", path.display()))
}

/// And it has a shorter PATH.
fn program_for_config(program: &str, env: &Environment) -> anyhow::Result<String> {
    let off_unit_path = files::find_on_path(program).filter(|found| {
        UNIT_PATH.iter().all(|folder| files::folder_of(found) != Path::new(folder))
    });
    match off_unit_path {
        _ if program.contains('/') => for_config(Path::new(program), env),
        Some(found) => for_config(&found, env),
        None => Ok(program.to_owned()),
    }
}
