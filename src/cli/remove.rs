//! `remove`.

use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::Exit;
use super::terminal::say;
use crate::config::{self, edit};
use crate::environment::Environment;

pub fn remove(env: &Environment, name: &str) -> Exit {
    let edited = edit::rewrite(env, |texts| {
        ensure!(!texts.is_absent(), "{} does not exist", texts.main.path.display());
        let mut edited = Vec::new();
        for file in edit::files_with_check(texts, name) {
            let path = file.path.display().to_string();
            file.text = edit::without_check(&file.text, name).context(path.clone())?;
            edited.push(path);
        }
        config::parse_all(texts, env)
            .context("nothing was removed, because the config would be refused")?;
        ensure!(!edited.is_empty(), "there is no check named `{name}` in the config");
        Ok(edited.join(" and "))
    })?;
    say(format!("Removed {name} from {edited}. The next run drops its alerts."));
    Ok(ExitCode::SUCCESS)
}
