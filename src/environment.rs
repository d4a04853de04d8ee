//! Where things live, and what variables override.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::os::{self, files};

const NAME: &str = "trackt-health";
/// The check that needs no config.
pub const TRACKT: &str = "trackt";
pub const DISPLAY_VARIABLES: [&str; 2] = ["DISPLAY", "WAYLAND_DISPLAY"];

#[derive(Clone, Debug)]
pub struct Environment {
    pub home: PathBuf,
    /// Variables that stand in for the process's own: a flag's, or the unit's.
    overrides: Vec<(String, OsString)>,
}

impl Environment {
    pub const CONFIG: &str = "TRACKT_HEALTH_CONFIG";
    pub const STATE: &str = "TRACKT_HEALTH_STATE";
    pub const ATTENTION: &str = "TRACKT_HEALTH_ATTENTION";
    pub const ATTENTION_LOG: &str = "TRACKT_HEALTH_ATTENTION_LOG";
    pub const BIN: &str = "TRACKT_HEALTH_BIN";
    pub const NOTIFY: &str = "TRACKT_NOTIFY";

    pub fn new(config_flag: Option<PathBuf>) -> anyhow::Result<Self> {
        let home = std::env::home_dir().context("cannot find your home folder: set HOME")?;
        let overrides = config_flag.map(|path| (Self::CONFIG.to_owned(), path.into()));
        Ok(Self { home, overrides: overrides.into_iter().collect() })
    }

    pub fn with(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.overrides.extend(variables.into_iter().map(|(name, value)| (name, value.into())));
        self
    }

    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let overridden = self.overrides.iter().rfind(|(other, _)| other == name);
        let value = overridden.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name));
        value.filter(|value| !value.is_empty())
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
        let names =
            [Self::CONFIG, Self::STATE, Self::ATTENTION, Self::ATTENTION_LOG, "XDG_STATE_HOME"];
        let trackt = self.named_trackt().map(|program| (Self::BIN, program));
        names.into_iter().filter_map(|name| Some((name, self.path(name)?))).chain(trackt)
    }

    pub fn config_file(&self) -> PathBuf {
        self.path(Self::CONFIG).unwrap_or_else(|| self.config_home().join(NAME).join("config.toml"))
    }

    pub fn state_folder(&self) -> PathBuf {
        self.path(Self::STATE)
            .unwrap_or_else(|| self.xdg("XDG_STATE_HOME", ".local/state").join(NAME))
    }

    pub fn config_home(&self) -> PathBuf {
        self.xdg("XDG_CONFIG_HOME", ".config")
    }

    pub fn data_home(&self) -> PathBuf {
        self.xdg("XDG_DATA_HOME", ".local/share")
    }

    /// `su` and cron set no `XDG_RUNTIME_DIR`.
    pub fn session_folder(&self) -> PathBuf {
        self.path("XDG_RUNTIME_DIR")
            .unwrap_or_else(|| format!("/run/user/{}", os::user_id()).into())
    }

    /// A place in memory, for when the state folder takes no writes. A user who is not logged in
    /// has no session folder.
    pub fn runtime_folder(&self) -> PathBuf {
        let (user, session) = (os::user_id(), self.session_folder());
        let base = if session.is_dir() { session } else { "/dev/shm".into() };
        let state = files::digest(
            self.state_folder().components().collect::<PathBuf>().as_os_str().as_encoded_bytes(),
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

    pub fn has_display(&self) -> bool {
        DISPLAY_VARIABLES.iter().any(|name| self.variable(name).is_some())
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

pub fn expand_tilde(path: &Path, home: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) if rest.as_os_str().is_empty() => home.to_owned(),
        Ok(rest) => home.join(rest),
        Err(_) => path.to_owned(),
    }
}
