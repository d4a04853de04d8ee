//! Loads and commits `state.json`.

use std::io;

use anyhow::{anyhow, bail};

use super::folder::{FALLBACK_STATE, Folder, STATE, Saved};
use super::migration;
use super::versioned::{Document, Migration, Stored};
use crate::alert::ledger::Ledger;
use crate::alert::state::Backlog;
use crate::alert::{Record, State};
use crate::base::debug::OrLog;

pub struct Store<'a> {
    pub folder: &'a Folder,
    pub state: State,
    /// Why something could not be recorded where it belongs.
    pub write_failure: Option<String>,
    /// What was done about a damaged file. It belongs in the log.
    pub repair: Option<String>,
    /// What the state folder holds, so that an unchanged state is not written.
    on_disk: Option<State>,
    hands_off: Option<HandsOff>,
    /// The last commit could be written nowhere, so `state` is the only copy.
    only_in_memory: bool,
}

/// Why `state.json` must not be replaced, and the name under which the state is spilled meanwhile.
struct HandsOff {
    cause: String,
    spill_as: &'static str,
}

/// The stored state, for a command that only reads it. It takes no lock and writes nothing.
pub fn peek(folder: &Folder) -> anyhow::Result<State> {
    let (file, home) = (folder.file(STATE), folder.read_home(STATE).map(Stored::from_bytes));
    if let Some(spilled) = newer_spill(folder, &home)? {
        return Ok(spilled);
    }
    Ok(home?.usable(&file, "the next run")?.unwrap_or_default())
}

/// The fallback state, which runs use while `state.json` cannot be read.
pub fn peek_fallback(folder: &Folder) -> Option<State> {
    Stored::from_bytes(folder.spilled(FALLBACK_STATE).ok()?).good()
}

/// The spilled state, unless the state folder's has seen more runs. A file's time alone could
/// mislead, since copying an old file gives it a new one.
fn newer_spill(folder: &Folder, home: &io::Result<Stored<State>>) -> io::Result<Option<State>> {
    let spilled = Stored::<State>::from_bytes(folder.spilled(STATE)?).good();
    let runs = |state: &State| state.run.map(|run| run.number);
    Ok(spilled
        .filter(|spilled| !matches!(home, Ok(Stored::Good(home)) if runs(home) > runs(spilled))))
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

    /// Fails if this is the fallback state, in which a snooze or an ack would not last.
    pub fn ensure_readable(&self) -> anyhow::Result<()> {
        match &self.hands_off {
            Some(HandsOff { cause, spill_as: FALLBACK_STATE }) => bail!(cause.clone()),
            _ => Ok(()),
        }
    }

    /// Fails if the last commit could be written nowhere.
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
        let Some(HandsOff { cause, spill_as }) = &self.hands_off else {
            let saved = self.folder.save(STATE, &json)?;
            // `load` has merged the fallback state into the one that was just saved.
            self.folder.drop_spilled(FALLBACK_STATE).or_log("remove the fallback state");
            return Ok(saved);
        };
        self.folder.spill(spill_as, &json).map_err(|_| anyhow!(cause.clone()))?;
        Ok(Saved::Spilled(cause.clone()))
    }

    fn load(&mut self) {
        let fallback = peek_fallback(self.folder);
        (self.on_disk, self.hands_off) = (None, None);
        match self.read() {
            Ok(state) => {
                self.state = state;
                if let Some(fallback) = fallback {
                    take_over(&mut self.state, fallback);
                }
            }
            // The file may be intact, so it must not be overwritten. Runs use the fallback state.
            Err(error) => {
                let cause = format!("cannot read the state: {error}");
                self.hands_off = Some(HandsOff { cause, spill_as: FALLBACK_STATE });
                self.state = fallback.unwrap_or_else(|| std::mem::take(&mut self.state));
            }
        }
    }

    fn read(&mut self) -> io::Result<State> {
        let home = self.folder.read_home(STATE).map(Stored::from_bytes);
        let spilled = newer_spill(self.folder, &home)?;
        let usable = match home {
            Err(error) if spilled.is_none() => return Err(error),
            Err(error) => Err(error.into()),
            Ok(home) => self.unpack(home),
        };
        match usable {
            Ok(home) => self.on_disk = home.filter(|_| spilled.is_none()),
            Err(error) => {
                self.hands_off = Some(HandsOff { cause: format!("{error:#}"), spill_as: STATE });
            }
        }
        Ok(spilled.or_else(|| self.on_disk.clone()).unwrap_or_default())
    }

    fn unpack(&mut self, home: Stored<State>) -> anyhow::Result<Option<State>> {
        match home {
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

// Merges the fallback state into `state.json`, once that can be read again. The fallback knew of
// no acks, snoozes or unsent notifications, but it has what channels were sent meanwhile.

fn take_over(state: &mut State, mut fallback: State) {
    // A check with no outage in the fallback caused no notification, so its stored record stays.
    fallback.checks.retain(|_, record| record.outage().is_some());
    for (channel, mut meanwhile) in fallback.ledgers {
        let ledger = state.ledgers.entry(channel).or_default();
        fallback.checks.keys().for_each(|name| follow(ledger, &mut meanwhile, name));
    }
    for (name, record) in fallback.checks {
        let known = state.checks.get(&name);
        if !known.is_some_and(Record::in_trouble) {
            // A higher revision would supersede the readings that are about to be recorded.
            let revision = known.map_or(0, Record::revision);
            state.checks.insert(name, record.with_revision(revision));
        }
    }
    for (file, Backlog { offset, mut entries }) in fallback.backlogs {
        let owed = state.backlogs.entry(file).or_insert(Backlog { offset, entries: Vec::new() });
        entries.retain(|entry| !owed.entries.contains(entry));
        owed.entries.extend(entries);
    }
    state.escalation = state.escalation.take().or(fallback.escalation);
    state.last_toast = fallback.last_toast.or(state.last_toast.take());
    state.run = state.run.max(fallback.run);
}

fn follow(ledger: &mut Ledger, meanwhile: &mut Ledger, name: &str) {
    if let Some(last_sent) = meanwhile.last_sent.remove(name) {
        ledger.last_sent.insert(name.to_owned(), last_sent);
    } else if let Some(last_sent) = ledger.last_sent.get_mut(name) {
        // The channel may have been sent a recovery meanwhile, so any trouble must be sent again.
        last_sent.remind = true;
    }
    if let Some(unsent) = meanwhile.unsent.remove(name) {
        ledger.unsent.entry(name.to_owned()).or_insert(unsent);
    }
}

impl Document for State {
    const MIGRATIONS: &[Migration] = &[migration::to_v2::state, migration::to_v3::state];
}
