//! The unit files, and the drop-in that carries variables to the timer's runs.

use std::path::{Path, PathBuf};

use super::{Progress, program};
use crate::environment::Environment;
use crate::os::files::{self, Durability, MIB, PRIVATE, PUBLIC};
use crate::text;

pub(super) const SERVICE: &str = "trackt-health.service";
pub(super) const TIMER: &str = "trackt-health.timer";
const SERVICE_TEXT: &str = include_str!("../../units/trackt-health.service");
const TIMER_TEXT: &str = include_str!("../../units/trackt-health.timer");
const OWN_COPY_IN_UNIT: &str = "%h/.local/bin/trackt-health";
const DROP_IN: &str = "trackt-health.service.d/environment.conf";
const ENABLING_LINK: &str = "timers.target.wants/trackt-health.timer";

/// Each unit's name, and its text for a timer that runs `program`.
pub(super) fn texts(env: &Environment, program: &Path) -> [(&'static str, String); 2] {
    let service = if program == program::own_copy(env) {
        SERVICE_TEXT.to_owned()
    } else {
        SERVICE_TEXT.replace(OWN_COPY_IN_UNIT, &program.to_string_lossy())
    };
    [(SERVICE, service), (TIMER, TIMER_TEXT.to_owned())]
}

/// The old script's service had our name, and started something else.
pub(super) fn are_the_old_scripts(env: &Environment) -> bool {
    let service = read(&folder(env).join(SERVICE)).unwrap_or_default();
    settings(&service)
        .any(|(key, value)| key == "ExecStart" && !value.ends_with("/trackt-health run"))
}

/// Writes and enables the units. It needs no manager.
pub(super) fn install(env: &Environment, program: &Path, say: Progress<'_>) -> anyhow::Result<()> {
    let folder = folder(env);
    fs_err::create_dir_all(files::folder_of(&folder.join(ENABLING_LINK)))?;
    // First, so that an interrupted install cannot lose the old unit's variables.
    keep_variables(env, say)?;
    for (name, text) in texts(env, program) {
        let file = folder.join(name);
        match files::read(&file, MIB)? {
            Some(old) if old == text.as_bytes() && !file.is_symlink() => continue,
            Some(old) => {
                let backup = folder.join(format!("{name}.{}.bak", files::digest(&old)));
                files::replace(&backup, &old, PRIVATE, Durability::Synced)?;
                say(format!("The earlier {name} is kept as {}.", backup.display()));
            }
            None => {}
        }
        files::replace(&file, text.as_bytes(), PUBLIC, Durability::Synced)?;
    }
    files::if_present(fs_err::remove_file(folder.join(ENABLING_LINK)))?;
    fs_err::os::unix::fs::symlink(folder.join(TIMER), folder.join(ENABLING_LINK))?;
    say(format!("Wrote and enabled the units in {}.", folder.display()));
    Ok(())
}

/// Drop-ins and backups are the user's settings, and stay.
pub(super) fn uninstall(env: &Environment, say: Progress<'_>) -> anyhow::Result<()> {
    for name in [ENABLING_LINK, TIMER, SERVICE] {
        let file = folder(env).join(name);
        if files::if_present(fs_err::remove_file(&file))?.is_some() {
            say(format!("Removed {}.", file.display()));
        }
    }
    Ok(())
}

/// What our drop-in sets, for when there is no manager to ask.
pub(super) fn kept_variables(env: &Environment) -> anyhow::Result<Vec<(String, String)>> {
    let drop_in = read(&folder(env).join(DROP_IN))?;
    let expand = |value: String| {
        value
            .split("%%")
            .map(|part| part.replace("%h", &env.home.to_string_lossy()))
            .collect::<Vec<_>>()
            .join("%")
    };
    let lines = settings(&drop_in).filter(|(key, _)| key == "Environment");
    Ok(lines.flat_map(|(_, value)| assignments(&expand(value))).collect())
}

/// Reads `A=1 "B=two words"`.
pub(super) fn assignments(line: &str) -> Vec<(String, String)> {
    let words = shlex::split(line).unwrap_or_default();
    words
        .iter()
        .filter_map(|word| word.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// Moves the old unit's variables into the drop-in, and adds the paths that this shell overrides,
/// so that the timer and the shell mean the same files.
fn keep_variables(env: &Environment, say: Progress<'_>) -> anyhow::Result<()> {
    let (old_service, file) = (read(&folder(env).join(SERVICE))?, folder(env).join(DROP_IN));
    let of_old_unit =
        settings(&old_service).filter(|(key, _)| key == "Environment" || key == "EnvironmentFile");
    let of_shell = env.overridden_paths().map(|(name, path)| {
        let escaped = path
            .to_string_lossy()
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('%', "%%")
            .replace('\n', "\\n");
        format!("Environment=\"{name}={escaped}\"")
    });
    let new: Vec<String> =
        of_old_unit.map(|(key, value)| format!("{key}={value}")).chain(of_shell).collect();
    if new.is_empty() {
        return Ok(());
    }
    // The last assignment wins, so a line that is there already moves to the end.
    let earlier = Some(read(&file)?)
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "[Service]".to_owned());
    let lines = earlier
        .lines()
        .filter(|line| new.iter().all(|new| new != line))
        .chain(new.iter().map(String::as_str));
    files::save(&file, (lines.collect::<Vec<_>>().join("\n") + "\n").as_bytes(), PRIVATE)?;
    say(format!("The timer's runs take their variables from {}.", file.display()));
    Ok(())
}

fn folder(env: &Environment) -> PathBuf {
    env.config_home().join("systemd/user")
}

/// Empty if the file is missing. Continued lines are joined.
fn read(file: &Path) -> anyhow::Result<String> {
    Ok(text::decode(&files::read(file, MIB)?.unwrap_or_default())
        .replace("\r\n", "\n")
        .replace("\\\n", " "))
}

fn settings(unit: &str) -> impl Iterator<Item = (String, String)> {
    unit.lines()
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned()))
}
