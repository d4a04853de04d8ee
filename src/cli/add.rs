//! `add`.

use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::arguments::NewCheck;
use super::terminal::{self, say};
use super::{Exit, run, wrong_usage};
use crate::check::{self, Observation};
use crate::config::{self, Check, edit, starter};
use crate::environment::{Environment, TRACKT};
use crate::probe::{self, Draft};
use crate::state::State;

pub fn add(env: &Environment, new: &NewCheck) -> Exit {
    let (name, file, keys) = (&new.name, env.config_file(), new.flags.keys(env)?);
    if keys.is_empty() {
        return Err(wrong_usage(
            "say what to watch: a command after `--`, or a probe such as --disk (see \
             `trackt-health add --help`)",
        ));
    }
    let mut draft = Draft { keys, warnings: Vec::new() };
    let mut remark = None;
    let text = edit::rewrite(&file, |old| {
        let old = old.unwrap_or_else(|| first_config(env, name, &mut remark));
        ensure!(
            !edit::check_names(&old).contains(name),
            "there is a check named `{name}` already: edit {}, or remove it first",
            file.display()
        );
        let (_, check) = with_draft(env, &old, name, &draft)?;
        let context = probe::Context::new(&env.home);
        check.source.probe.review(&mut draft, &context).context("nothing was added")?;
        Ok(with_draft(env, &old, name, &draft)?.0)
    })?;
    remark.into_iter().for_each(say);
    say(format!("Added {name} to {}.\n", file.display()));
    draft.warnings.iter().for_each(terminal::warn);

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
    if let (Some(check), Some(verdict)) = (config.check(name), verdict)
        && let Some(hint) = check.source.probe.hint(&draft, verdict)
    {
        say(format!("\n{hint}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// The config's text with the new check, and that check as a run would read it.
fn with_draft(
    env: &Environment,
    old: &str,
    name: &str,
    draft: &Draft,
) -> anyhow::Result<(String, Check)> {
    let text = edit::with_check(old, name, draft.keys.clone());
    let config = config::parse(&text, env)
        .context("nothing was added, because the config would be refused")?;
    let check = config.check(name).cloned().context("the new check cannot be read back")?;
    Ok((text, check))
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
