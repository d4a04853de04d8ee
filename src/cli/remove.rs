//! `remove`.

use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::Exit;
use super::terminal::say;
use crate::config::edit::{self, CHECKS, Group};
use crate::config::{self, Config};
use crate::environment::Environment;
use crate::report::redaction::Redaction;
use crate::text;

pub struct TakenOut {
    /// The files that were edited, in words.
    pub files: String,
    lines: String,
    /// The config before, if it loaded.
    earlier: Option<Config>,
}

pub fn remove(env: &Environment, name: &str) -> Exit {
    let TakenOut { files, lines, earlier } = take_out(env, CHECKS, name)?;
    say(format!("Removed {name} from {files}. The next run drops its alerts.\n"));
    let check = earlier.as_ref().and_then(|it| it.check(name).or(it.switched_off(name)));
    let keys = check.and_then(|check| check.source.keys.as_object().cloned());
    let lines = Redaction::of(&keys.unwrap_or_default()).hide_in_config(&lines);
    say(text::printable_lines(&lines).trim_end());
    Ok(ExitCode::SUCCESS)
}

pub fn take_out(env: &Environment, group: Group, name: &str) -> anyhow::Result<TakenOut> {
    edit::rewrite(env, |texts| {
        ensure!(!texts.is_absent(), "{} does not exist", texts.main.path.display());
        let earlier = config::parse_all(texts, env).ok();
        let (mut edited, mut lines) = (Vec::new(), Vec::new());
        for file in group.files_with(texts, name) {
            let path = file.path.display().to_string();
            let removal = group.without(&file.text, name).context(path.clone())?;
            file.text = removal.kept;
            lines.push(removal.taken);
            edited.push(path);
        }
        config::parse_all(texts, env)
            .context("nothing was removed, because the config would be refused")?;
        ensure!(!edited.is_empty(), group.lacks(name, group.names_in(texts)));
        Ok(TakenOut { files: edited.join(" and "), lines: lines.join("\n"), earlier })
    })
}
