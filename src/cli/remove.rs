//! `remove`.

use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::Exit;
use super::terminal::{say, warn};
use crate::config::edit::{self, CHECKS, Group};
use crate::config::{self, Texts, jobs};
use crate::environment::Environment;
use crate::job::store;
use crate::state::folder::Folder;
use crate::{names, redact};

pub struct TakenOut {
    /// The files that were edited, in words.
    pub files: String,
    /// What was taken out, with its secrets hidden.
    lines: String,
}

pub fn remove(env: &Environment, name: &str) -> Exit {
    let folder = Folder::new(env);
    let mut jobs = jobs::known(&folder)?;
    let is_known_job = jobs.extract_if(.., |job| job == name).count() > 0;
    let in_config = Texts::read(env.config_file()).map(|texts| CHECKS.names_in(&texts))?;
    if !in_config.iter().any(|check| check == name) {
        if is_known_job {
            return forget_job(env, &folder, name);
        }
        ensure!(jobs.is_empty(), names::no_such_check(name, in_config.iter().chain(&jobs)));
    }
    let TakenOut { files, lines } = take_out_beside(&jobs, env, CHECKS, name)?;
    if is_known_job {
        store::forget(&folder, name)?;
    }
    say(format!("Removed {name} from {files}. The next run drops its alerts.\n"));
    say(lines.trim_end());
    Ok(ExitCode::SUCCESS)
}

fn forget_job(env: &Environment, folder: &Folder, name: &str) -> Exit {
    store::forget(folder, name)?;
    say(format!(
        "Forgot the job {name}. The next run drops its alerts, and a new call makes it known again."
    ));
    // It may have been the only thing that the config had to watch.
    config::load(env, folder).fault.into_iter().for_each(warn);
    Ok(ExitCode::SUCCESS)
}

pub fn take_out(env: &Environment, group: Group, name: &str) -> anyhow::Result<TakenOut> {
    take_out_beside(&jobs::known(&Folder::new(env))?, env, group, name)
}

/// `jobs` are those that will still be known.
fn take_out_beside(
    jobs: &[String],
    env: &Environment,
    group: Group,
    name: &str,
) -> anyhow::Result<TakenOut> {
    edit::rewrite(env, &warn, |texts| {
        ensure!(!texts.is_absent(), "{} does not exist", texts.main.path.display());
        let (mut edited, mut lines) = (Vec::new(), Vec::new());
        for file in group.files_with(texts, name) {
            let path = file.path.display().to_string();
            lines.push(redact::config_lines(&group.remove_from(file, name)?));
            edited.push(path);
        }
        config::parse_beside(jobs, texts, env)
            .context("nothing was removed, because the config would be refused")?;
        ensure!(!edited.is_empty(), group.lacks(name, group.names_in(texts)));
        Ok(TakenOut { files: edited.join(" and "), lines: lines.join("\n") })
    })
}
