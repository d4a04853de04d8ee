//! Finds a config to work with. A typo must not end the watch, so this cannot fail.

use std::path::Path;

use anyhow::{anyhow, bail};

use super::{Config, file};
use crate::environment::Environment;
use crate::os::files::{self, MIB};
use crate::state::folder::{Folder, LAST_GOOD_CONFIG};
use crate::text;

pub struct Loaded {
    pub config: Config,
    /// The file's text, if it loaded, to be kept as the last good copy.
    pub text: Option<String>,
    /// Why the file was refused.
    pub fault: Option<String>,
    /// False when nothing says which checks are wanted, so that none may count as removed.
    pub complete: bool,
}

pub fn load(env: &Environment, folder: &Folder) -> Loaded {
    load_file(env).unwrap_or_else(|fault| {
        let copy = folder.read(LAST_GOOD_CONFIG).ok().flatten();
        let last_good = copy.and_then(|bytes| file::parse_leniently(&text::decode(&bytes), env));
        let complete = last_good.is_some();
        let config = last_good.unwrap_or_else(|| without_file(env, false));
        Loaded { config, text: None, fault: Some(format!("{fault:#}")), complete }
    })
}

/// The config file as it is, with any byte-order mark.
pub(super) fn read_text(path: &Path) -> anyhow::Result<Option<String>> {
    let Some(bytes) = files::read(path, MIB)? else { return Ok(None) };
    String::from_utf8(bytes).map(Some).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        anyhow!("{}:{line}: not UTF-8, which TOML requires: save the file as UTF-8", path.display())
    })
}

fn load_file(env: &Environment) -> anyhow::Result<Loaded> {
    let path = env.config_file();
    let text = read_text(&path)?;
    let config = match &text {
        Some(text) => file::parse(text, env)?,
        None if env.variable(Environment::CONFIG).is_some() || path.is_symlink() => {
            bail!("{} does not exist", path.display())
        }
        None => without_file(env, true),
    };
    Ok(Loaded { config, text, fault: None, complete: true })
}

fn without_file(env: &Environment, trackt_is_expected: bool) -> Config {
    let mut config = file::defaults(env);
    let program = env.find_trackt();
    if config.checks.is_empty() && (program.is_some() || trackt_is_expected) {
        config.checks.push(file::trackt_check(program, config.policy));
    }
    config
}
