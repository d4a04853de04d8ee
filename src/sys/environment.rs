//! Where things live, and what variables override.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::files;
use crate::base::keys::values::expand_tilde;
use crate::{base, sys};

const NAME: &str = "trackt-health";
/// The check that needs no config.
pub const TRACKT: &str = "trackt";

#[derive(Clone, Debug)]
pub struct Environment {
    pub home: PathBuf,
    inherited: BTreeMap<OsString, OsString>,
    /// Variables from a flag or from the timer's unit. They beat the inherited ones.
    overrides: Vec<(String, OsString)>,
    /// The timer's paths, which replace the XDG folders. A flag or a variable of ours beats them.
    followed: Option<Paths>,
    is_secondary: bool,
}

/// The config and the state folder. Together they identify a watch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paths {
    pub config_file: PathBuf,
    pub state_folder: PathBuf,
}

impl Environment {
    pub const CONFIG: &str = "TRACKT_HEALTH_CONFIG";
    pub const STATE: &str = "TRACKT_HEALTH_STATE";
    pub const ATTENTION: &str = "TRACKT_HEALTH_ATTENTION";
    pub const ATTENTION_LOG: &str = "TRACKT_HEALTH_ATTENTION_LOG";
    pub const BIN: &str = "TRACKT_HEALTH_BIN";
    pub const NOTIFY: &str = "TRACKT_NOTIFY";
    const OWN_VARIABLES: [&str; 6] =
        [Self::CONFIG, Self::STATE, Self::ATTENTION, Self::ATTENTION_LOG, Self::BIN, Self::NOTIFY];

    pub fn new(config_flag: Option<PathBuf>) -> anyhow::Result<Self> {
        let home = std::env::home_dir().context("cannot find your home folder: set HOME")?;
        let overrides = config_flag.map(|path| (Self::CONFIG.to_owned(), path.into()));
        let inherited = std::env::vars_os().collect();
        Ok(Self { inherited, overrides: overrides.into_iter().collect(), ..Self::of_home(home) })
    }

    /// With no variable set.
    pub fn of_home(home: impl Into<PathBuf>) -> Self {
        Self {
            home: home.into(),
            inherited: BTreeMap::new(),
            overrides: Vec::new(),
            followed: None,
            is_secondary: false,
        }
    }

    pub fn with(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.overrides.extend(variables.into_iter().map(|(name, value)| (name, value.into())));
        self
    }

    pub fn following(self, paths: Option<Paths>) -> Self {
        Self { followed: paths, ..self }
    }

    /// For a secondary config: one that the usual state does not belong to.
    pub fn into_secondary(mut self, own_state: PathBuf) -> Self {
        self.overrides.push((Self::STATE.to_owned(), own_state.into()));
        Self { is_secondary: true, ..self }
    }

    /// A secondary config leaves the attention file and the metrics to the main one.
    pub fn is_secondary(&self) -> bool {
        self.is_secondary
    }

    pub fn without_own_variables(self) -> Self {
        self.with(Self::OWN_VARIABLES.map(|name| (name.to_owned(), String::new())))
    }

    /// Our variables that are set, with absolute paths, so that another process can use them.
    pub fn own_variables(&self) -> Vec<(String, String)> {
        let paths = self.overridden_paths().map(|(name, path)| (name, path.into_os_string()));
        let all = paths.chain(self.variable(Self::NOTIFY).map(|value| (Self::NOTIFY, value)));
        all.map(|(name, value)| (name.to_owned(), value.to_string_lossy().into_owned())).collect()
    }

    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let overridden = self.overrides.iter().rfind(|(other, _)| other == name);
        let value = overridden.map(|(_, value)| value).or(self.inherited.get(OsStr::new(name)));
        value.filter(|value| !value.is_empty()).cloned()
    }

    /// A path in a variable. `Environment=` lines leave `~` unexpanded, so we expand it.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.absolute(Path::new(&self.variable(name)?)).ok()
    }

    pub fn absolute(&self, path: &Path) -> std::io::Result<PathBuf> {
        std::path::absolute(expand_tilde(path, &self.home))
    }

    /// The variables that are set and that move one of our files.
    pub fn overridden_paths(&self) -> impl Iterator<Item = (&'static str, PathBuf)> {
        let names = [Self::CONFIG, Self::STATE, Self::ATTENTION, Self::ATTENTION_LOG];
        let trackt = self.named_trackt().map(|program| (Self::BIN, program));
        names.into_iter().filter_map(|name| Some((name, self.path(name)?))).chain(trackt)
    }

    pub fn paths(&self) -> Paths {
        Paths { config_file: self.config_file(), state_folder: self.state_folder() }
    }

    pub fn config_file(&self) -> PathBuf {
        self.path(Self::CONFIG)
            .or_else(|| Some(self.followed.as_ref()?.config_file.clone()))
            .unwrap_or_else(|| self.config_home().join(NAME).join("config.toml"))
    }

    pub fn state_folder(&self) -> PathBuf {
        self.path(Self::STATE)
            .or_else(|| Some(self.followed.as_ref()?.state_folder.clone()))
            .unwrap_or_else(|| self.state_home().join(NAME))
    }

    pub fn state_home(&self) -> PathBuf {
        self.xdg("XDG_STATE_HOME", ".local/state")
    }

    pub fn config_home(&self) -> PathBuf {
        self.xdg("XDG_CONFIG_HOME", ".config")
    }

    pub fn data_home(&self) -> PathBuf {
        self.xdg("XDG_DATA_HOME", ".local/share")
    }

    /// cron and `sudo` set no `XDG_RUNTIME_DIR`, and `su` keeps that of the user who called it.
    pub fn session_folder(&self) -> PathBuf {
        let named = self.path("XDG_RUNTIME_DIR").filter(|folder| !is_anothers(folder));
        named.unwrap_or_else(usual_session_folder)
    }

    /// Fails for root in another user's home folder, as under `sudo -E`. Root's private files there
    /// would stop that user's timer for good.
    pub fn ensure_own_home(&self) -> anyhow::Result<()> {
        let folders = [self.home.clone(), self.config_home(), self.state_home(), self.data_home()];
        match folders.iter().find(|folder| sys::user_id() == 0 && is_anothers(folder)) {
            Some(folder) => anyhow::bail!(
                "this is root, but {} belongs to another user, who could not use the files that \
                 root would write there: leave out sudo, or use `sudo -i` to give root its own \
                 checks",
                folder.display()
            ),
            None => Ok(()),
        }
    }

    /// A place in memory, for when the state folder takes no writes. A user who is not logged in
    /// has no session folder.
    pub fn runtime_folder(&self, state_folder: &Path) -> PathBuf {
        let (user, session) = (sys::user_id(), self.session_folder());
        let base = if session.is_dir() { session } else { "/dev/shm".into() };
        let state = base::digest(
            state_folder.components().collect::<PathBuf>().as_os_str().as_encoded_bytes(),
        );
        base.join(format!("{NAME}-{user}-{state}"))
    }

    /// What `TRACKT_NOTIFY` says, if it is set.
    pub fn toasts(&self) -> anyhow::Result<Option<bool>> {
        let Some(value) = self.variable(Self::NOTIFY) else { return Ok(None) };
        match value.to_string_lossy().trim().to_lowercase().as_str() {
            "off" => Ok(Some(false)),
            "all" | "health" | "on" => Ok(Some(true)),
            other => {
                anyhow::bail!("{}={other} is ignored: it must be off, all or health", Self::NOTIFY)
            }
        }
    }

    /// The program that `TRACKT_HEALTH_BIN` names. A bare name is left for PATH to find.
    pub fn named_trackt(&self) -> Option<PathBuf> {
        let named = self.variable(Self::BIN)?;
        if named.as_encoded_bytes().contains(&b'/') {
            self.path(Self::BIN)
        } else {
            Some(named.into())
        }
    }

    pub fn find_trackt(&self) -> Option<PathBuf> {
        let at_home = || Some(self.usual_trackt()).filter(|path| files::is_program(path));
        self.named_trackt().or_else(|| files::find_on_path(TRACKT)).or_else(at_home)
    }

    pub fn usual_trackt(&self) -> PathBuf {
        self.home.join("trackt-watch/trackt")
    }

    fn xdg(&self, name: &str, under_home: &str) -> PathBuf {
        let set = self.variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        set.unwrap_or_else(|| self.home.join(under_home))
    }
}

/// Where logind puts this user's session folder.
pub fn usual_session_folder() -> PathBuf {
    format!("/run/user/{}", sys::user_id()).into()
}

fn is_anothers(folder: &Path) -> bool {
    match folder.metadata() {
        Ok(found) => found.uid() != sys::user_id(),
        Err(error) => error.kind() == ErrorKind::PermissionDenied,
    }
}
