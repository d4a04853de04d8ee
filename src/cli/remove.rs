//! `remove`.

use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::Exit;
use super::terminal::say;
use crate::config;
use crate::config::edit::{self, CHECKS, Group};
use crate::environment::Environment;

pub fn remove(env: &Environment, name: &str) -> Exit {
    let edited = take_out(env, CHECKS, name)?;
    say(format!("Removed {name} from {edited}. The next run drops its alerts."));
    Ok(ExitCode::SUCCESS)
}

/// Returns the files that were edited, in words.
pub fn take_out(env: &Environment, group: Group, name: &str) -> anyhow::Result<String> {
    edit::rewrite(env, |texts| {
        ensure!(!texts.is_absent(), "{} does not exist", texts.main.path.display());
        let mut edited = Vec::new();
        for file in group.files_with(texts, name) {
            let path = file.path.display().to_string();
            file.text = group.without(&file.text, name).context(path.clone())?;
            edited.push(path);
        }
        config::parse_all(texts, env)
            .context("nothing was removed, because the config would be refused")?;
        ensure!(!edited.is_empty(), group.lacks(name, group.names_in(texts)));
        Ok(edited.join(" and "))
    })
}
