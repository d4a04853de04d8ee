//! What `doctor` sees from inside a unit, whose PATH and variables are not the shell's.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::channel::toast;
use crate::check::{self, Observation};
use crate::config::{self, Config};
use crate::environment::Environment;
use crate::install::systemd::output_of;
use crate::os::{CommandLine, files};
use crate::state::folder::Folder;
use crate::verdict::Reading;

#[derive(Serialize, Deserialize)]
pub struct View {
    pub config_file: PathBuf,
    pub state_folder: PathBuf,
    /// A skipped check has no reading.
    pub readings: Vec<(String, Reading)>,
    pub toast_server: Result<Option<String>, String>,
    /// Hooks whose program is missing. They are not called: that is what `test` is for.
    pub broken_hooks: Vec<String>,
}

pub fn look(env: &Environment) -> View {
    let config = config::load(env, &Folder::new(env)).config;
    let broken = config.hooks.iter().filter(|hook| lacks_program(&hook.command, &config.home));
    View {
        config_file: env.config_file(),
        state_folder: env.state_folder(),
        readings: readings(&config),
        toast_server: toast::server_name(env).map_err(|error| format!("{error:#}")),
        broken_hooks: broken.map(|hook| hook.channel.clone()).collect(),
    }
}

pub(super) fn readings(config: &Config) -> Vec<(String, Reading)> {
    let read = |(name, observation)| Some((name, Observation::into_reading(observation)?));
    check::observe_afresh(config).into_iter().filter_map(read).collect()
}

fn lacks_program(command: &CommandLine, home: &Path) -> bool {
    match command {
        CommandLine::Direct { program, .. } => {
            !files::is_program(program) && files::find_on_path(&program.to_string_lossy()).is_none()
        }
        CommandLine::Shell(line) => {
            // Only a plain first word can be looked up without running anything.
            let is_plain =
                |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_./~".contains(c));
            let lookup = |word| CommandLine::Shell(format!("command -v {word}")).prepare(home);
            line.split_whitespace()
                .next()
                .filter(is_plain)
                .is_some_and(|word| output_of(&mut lookup(word)).is_err())
        }
    }
}
