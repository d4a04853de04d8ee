//! Finds a config to work with. A typo must not end the watch, so this cannot fail.

use std::path::PathBuf;

use anyhow::bail;

use super::texts::{Texts, absence_of};
use super::{Config, file, last_good, loss};
use crate::environment::Environment;
use crate::state::folder::Folder;

pub struct Loaded {
    pub config: Config,
    /// The files that loaded.
    pub files: Vec<PathBuf>,
    /// What to keep as their last good copy.
    pub text: Option<String>,
    /// Why the config was refused.
    pub fault: Option<String>,
    /// False when nothing says which checks are wanted, so that none may count as removed.
    pub complete: bool,
}

pub fn load(env: &Environment, folder: &Folder) -> Loaded {
    load_files(env, folder).unwrap_or_else(|fault| {
        let copy = last_good::read(env, folder).ok().flatten();
        let last_good = copy.and_then(|texts| file::parse_leniently(&texts, env));
        Loaded {
            complete: last_good.is_some(),
            config: last_good.unwrap_or_else(|| without_file(env, false)),
            files: Vec::new(),
            text: None,
            fault: Some(format!("{fault:#}")),
        }
    })
}

/// Whether there is no config and none is missed, so that a first one can do no harm.
pub fn is_yet_to_be_written(env: &Environment) -> bool {
    Texts::read(env.config_file()).is_ok_and(|texts| {
        texts.is_absent()
            && !texts.main.path.is_symlink()
            && loss::ensure_none(&texts, env, &Folder::new(env)).is_ok()
    })
}

fn load_files(env: &Environment, folder: &Folder) -> anyhow::Result<Loaded> {
    let texts = Texts::read(env.config_file())?;
    loss::ensure_none(&texts, env, folder)?;
    let main = &texts.main.path;
    if !texts.main_exists && (env.variable(Environment::CONFIG).is_some() || main.is_symlink()) {
        bail!(absence_of(main));
    }
    let (config, text) = if texts.is_absent() {
        (without_file(env, true), None)
    } else {
        (file::parse_all(&texts, env)?, Some(last_good::encode(&texts)))
    };
    let present = texts.iter().filter(|file| texts.main_exists || file.path != *main);
    let files = present.map(|file| file.path.clone()).collect();
    Ok(Loaded { config, files, text, fault: None, complete: true })
}

fn without_file(env: &Environment, trackt_is_expected: bool) -> Config {
    let mut config = file::defaults(env);
    let program = env.find_trackt();
    if config.checks.is_empty() && (program.is_some() || trackt_is_expected) {
        config.checks.push(file::trackt_check(program, config.policy));
    }
    config
}
