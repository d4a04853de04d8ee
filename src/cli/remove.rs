//! `remove`.

use std::process::ExitCode;

use anyhow::Context;

use super::Exit;
use super::terminal::say;
use crate::config::{self, edit};
use crate::environment::Environment;

pub fn remove(env: &Environment, name: &str) -> Exit {
    let file = env.config_file();
    edit::rewrite(&file, |old| {
        let text = edit::without_check(
            &old.with_context(|| format!("{} does not exist", file.display()))?,
            name,
        )?;
        config::parse(&text, env)
            .context("nothing was removed, because the config would be refused")?;
        Ok(text)
    })?;
    say(format!("Removed {name} from {}. The next run drops its alerts.", file.display()));
    Ok(ExitCode::SUCCESS)
}
