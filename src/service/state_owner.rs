//! Which config a state belongs to. To a run of any other config, that one's checks would look
//! removed, and their acks and held news would go.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::mismatch::for_shell;
use super::record;
use crate::config::drop_in_folder;
use crate::environment::Environment;
use crate::os::files;

#[derive(Serialize, Deserialize)]
struct Owner {
    /// From the home folder, if it is in there, so that a home folder can move.
    config_file: PathBuf,
}

/// A command that was given another config than its state's.
pub struct Guest {
    /// With a state of its own.
    pub env: Environment,
    pub notice: String,
}

/// From now on the state belongs to the config that `env` means.
pub fn set(env: &Environment) -> anyhow::Result<()> {
    let config = env.config_file();
    let config_file = config.strip_prefix(&env.home).unwrap_or(&config).to_owned();
    record::write(&file(env), &Owner { config_file })
}

/// A state with no owner goes to the first config that runs with it, but not to a mistyped name.
pub fn adopt(env: &Environment) {
    let is_mistyped = env.variable(Environment::CONFIG).is_some() && !env.config_file().exists();
    if !is_mistyped && matches!(record::read::<Owner>(&file(env)), Ok(None)) {
        // The run reports a state folder that takes no writes.
        let _ = set(env);
    }
}

pub fn guest(env: &Environment) -> Option<Guest> {
    let owner = env.home.join(record::read::<Owner>(&file(env)).ok()??.config_file);
    let config = env.config_file();
    if is_same_config(&owner, &config) {
        return None;
    }
    let own_state = env.state_folder().join("other-configs").join(name_for(&config));
    let notice = format!(
        "the state belongs to {}, so {} has one of its own, {}, and leaves the attention file and \
         the metrics alone. To switch for good: trackt-health install --config {}",
        owner.display(),
        config.display(),
        own_state.display(),
        for_shell(&config)
    );
    Some(Guest { env: env.clone().into_guest(own_state), notice })
}

/// A link and its target are two configs if they have different drop-ins beside them.
fn is_same_config(one: &Path, other: &Path) -> bool {
    let folders = [one, other].map(drop_in_folder);
    let has_drop_ins = folders.iter().any(|folder| folder.exists());
    files::is_same_file(one, other)
        && (!has_drop_ins || files::is_same_file(&folders[0], &folders[1]))
}

/// The same from any working folder, and whether or not the file is there just now.
fn name_for(config: &Path) -> String {
    let folder = files::folder_of(config);
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    files::digest(folder.join(files::name_of(config)).as_os_str().as_encoded_bytes())
}

fn file(env: &Environment) -> PathBuf {
    env.state_folder().join("config_path.json")
}
