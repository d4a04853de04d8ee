//! Loads and commits `state.json`.

use anyhow::{anyhow, bail};

use super::folder::{Folder, STATE, Saved};
use super::{State, Stored};

pub struct Store<'a> {
    pub folder: &'a Folder,
    pub state: State,
    /// Why something could not be recorded where it belongs.
    pub write_failure: Option<String>,
    /// What was done about a damaged file. It belongs in the log.
    pub repair: Option<String>,
    /// What the state folder holds, so that an unchanged state is not written.
    on_disk: Option<State>,
    /// Why `state.json` must not be replaced.
    hands_off: Option<String>,
    /// Nothing would take the last commit, so ours is the only copy.
    only_in_memory: bool,
}

/// The stored state, for a command that only looks. It takes no lock and writes nothing.
pub fn peek(folder: &Folder) -> anyhow::Result<State> {
    let file = folder.file(STATE);
    match Stored::from_bytes(folder.read(STATE)?) {
        Stored::Missing => Ok(State::default()),
        Stored::Good(state) => Ok(state),
        Stored::Newer(version) => bail!(version.explain(&file)),
        Stored::Damaged { cause, .. } => {
            bail!("{} is damaged ({cause}): the next run keeps it aside", file.display())
        }
    }
}

impl<'a> Store<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self {
            folder,
            state: State::default(),
            write_failure: None,
            repair: None,
            on_disk: None,
            hands_off: None,
            only_in_memory: false,
        }
    }

    /// Reads the latest state. Call it under the state's lock.
    pub fn refresh(&mut self) {
        if !self.only_in_memory {
            self.load();
        }
    }

    /// Makes the state durable if it changed. A failure is kept in `write_failure` and is not returned,
    /// because nothing may stop a delivery.
    pub fn commit(&mut self) {
        if self.on_disk.as_ref() == Some(&self.state) {
            return;
        }
        let saved = self.write();
        self.only_in_memory = saved.is_err();
        self.on_disk = matches!(saved, Ok(Saved::Home)).then(|| self.state.clone());
        self.note(saved);
    }

    /// Fails if the last commit found no place at all.
    pub fn ensure_kept(&self) -> anyhow::Result<()> {
        match &self.write_failure {
            Some(cause) if self.only_in_memory => bail!(cause.clone()),
            _ => Ok(()),
        }
    }

    /// Keeps the first reason why a file did not reach the state folder.
    pub fn note(&mut self, saved: anyhow::Result<Saved>) {
        match saved {
            Ok(Saved::Home) => {}
            Ok(Saved::Spilled(cause)) => drop(self.write_failure.get_or_insert(cause)),
            Err(error) => drop(self.write_failure.get_or_insert(format!("{error:#}"))),
        }
    }

    fn write(&self) -> anyhow::Result<Saved> {
        let mut json = serde_json::to_vec_pretty(&self.state)?;
        json.push(b'\n');
        let Some(cause) = &self.hands_off else { return self.folder.save(STATE, &json) };
        self.folder.spill(STATE, &json).map_err(|_| anyhow!(cause.clone()))?;
        Ok(Saved::Spilled(cause.clone()))
    }

    fn load(&mut self) {
        (self.on_disk, self.hands_off) = match self.load_home() {
            Ok(state) => (state, None),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        self.state = match Stored::from_bytes(self.folder.spilled(STATE)).good() {
            Some(spilled) => {
                self.on_disk = None;
                spilled
            }
            None => self.on_disk.clone().unwrap_or_default(),
        };
    }

    fn load_home(&mut self) -> anyhow::Result<Option<State>> {
        match Stored::from_bytes(self.folder.read_home(STATE)?) {
            Stored::Missing => Ok(None),
            Stored::Good(state) => Ok(Some(state)),
            Stored::Newer(version) => bail!(version.explain(&self.folder.file(STATE))),
            Stored::Damaged { bytes, cause } => {
                let aside = self.folder.keep_aside(STATE, &bytes)?;
                self.repair = Some(format!(
                    "{STATE} was damaged ({cause}); it is kept as {}",
                    aside.display()
                ));
                Ok(None)
            }
        }
    }
}
