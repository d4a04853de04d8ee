//! The append-only files. An entry is committed to the state before it is appended, and looked
//! for in the file before it is appended again, so a crash neither loses nor doubles it.

mod event;
pub mod wording;

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use fs_err::OpenOptions;
use fs_err::os::unix::fs::OpenOptionsExt;

pub use event::Event;

use crate::config::Config;
use crate::moment::Moment;
use crate::os::files::{self, MIB, PRIVATE};
use crate::state::folder::{ALERTS_LOG, HISTORY};
use crate::state::history::{GENERATIONS, ROTATE_AT, generation};
use crate::state::{Backlog, Fault, FaultId, LogFile, OwnFile, State, Store};

/// Past this many entries that a file would not take, the oldest go.
const LONGEST_BACKLOG: usize = 2000;
/// How far from a file's end we look for an entry that may be there already.
const LOOK_BACK: u64 = 8 * MIB;

/// Commits the state together with `events`, and then writes out all that is owed.
pub fn record(
    store: &mut Store<'_>,
    config: &Config,
    events: impl IntoIterator<Item = Event>,
    now: Moment,
) {
    let repair = store.repair.take().map(Event::Fault);
    for event in repair.into_iter().chain(events) {
        queue(store, config, &event, now);
    }
    store.commit();
    // alerts.log goes last, to take the faults of the other two.
    let channels = [
        (LogFile::AttentionLog, OwnFile::AttentionLog),
        (LogFile::History, OwnFile::History),
        (LogFile::AlertsLog, OwnFile::AlertsLog),
    ];
    for (journal, channel) in channels {
        let Some(backlog) = store.state.backlogs.get(&journal) else { continue };
        let path = path_of(journal, store, config);
        let written =
            store.folder.retrying(|| Ok(append_missing(&path, backlog.offset, &backlog.entries)?));
        if written.is_ok() {
            store.state.backlogs.remove(&journal);
        }
        if let Some(fault) = note_attempt(
            &mut store.state,
            channel.into(),
            written.err().map(|error| format!("{error:#}")),
            now,
        ) {
            queue(store, config, &fault, now);
        }
    }
    store.commit();
}

/// Notes how writing some other file went. The first failure in a row is logged.
pub fn note(
    store: &mut Store<'_>,
    config: &Config,
    channel: OwnFile,
    result: anyhow::Result<()>,
    now: Moment,
) {
    let fault = note_attempt(
        &mut store.state,
        channel.into(),
        result.err().map(|error| format!("{error:#}")),
        now,
    );
    record(store, config, fault, now);
}

/// Records how an attempt went, and returns the line for a first failure.
pub fn note_attempt(
    state: &mut State,
    id: FaultId,
    failure: Option<String>,
    now: Moment,
) -> Option<Event> {
    let Some(cause) = failure else {
        state.faults.remove(&id);
        return None;
    };
    let earlier = state.faults.get(&id).map(|fault| fault.since);
    let event = earlier.is_none().then(|| Event::Fault(format!("{id}: {cause}")));
    state.faults.insert(id, Fault { since: earlier.unwrap_or(now), cause });
    event
}

/// Appends, durably, those of `entries` that the file does not hold after `offset`.
pub fn append_missing(path: &Path, offset: u64, entries: &[impl AsRef<[u8]>]) -> io::Result<()> {
    fs_err::create_dir_all(files::folder_of(path))?;
    let mut file = files::open_regular(
        path,
        OpenOptions::new().read(true).append(true).create(true).mode(PRIVATE),
    )?;
    let length = file.metadata()?.len();
    let start = if offset <= length { offset } else { 0 }.max(length.saturating_sub(LOOK_BACK));
    // One byte more, to see whether the file ends in mid-line.
    file.seek(SeekFrom::Start(start.saturating_sub(1)))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    file.write_all(&still_owed(&tail, entries))?;
    file.sync_all()?;
    if start == 0 { files::sync_folder_of(path) } else { Ok(()) }
}

/// What must follow `tail` for it to hold every entry once.
fn still_owed(mut tail: &[u8], mut entries: &[impl AsRef<[u8]>]) -> Vec<u8> {
    while let Some((first, rest)) = entries.split_first()
        && let Some(at) = memchr::memmem::find(tail, first.as_ref())
    {
        (tail, entries) = (&tail[at + first.as_ref().len()..], rest);
    }
    let mut owed: Vec<u8> = entries.iter().flat_map(|entry| entry.as_ref()).copied().collect();
    let line_starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', tail).map(|at| at + 1));
    match line_starts.map(|at| &tail[at..]).find(|torn| owed.starts_with(torn)) {
        Some(torn) => drop(owed.drain(..torn.len())),
        None if owed.is_empty() => {}
        None => owed.insert(0, b'\n'),
    }
    owed
}

fn queue(store: &mut Store<'_>, config: &Config, event: &Event, now: Moment) {
    let (journal, entry) = wording::entry(event, config, now);
    let path = path_of(journal, store, config);
    let backlog = store.state.backlogs.entry(journal).or_insert_with(|| {
        let length = || path.metadata().map_or(0, |found| found.len());
        // The attention log is a person's, and holds the only copy of some texts.
        if journal != LogFile::AttentionLog && length() >= ROTATE_AT {
            // If this fails the file grows on, which loses nothing.
            let _ = rotate(&path);
        }
        Backlog { offset: length(), entries: Vec::new() }
    });
    backlog.entries.push(entry);
    backlog.entries.drain(..backlog.entries.len().saturating_sub(LONGEST_BACKLOG));
}

/// Shifts generations only up to the first free name, so a second try overwrites nothing more.
fn rotate(path: &Path) -> io::Result<()> {
    let free =
        (1..GENERATIONS).find(|&number| !generation(path, number).exists()).unwrap_or(GENERATIONS);
    (0..free).rev().try_for_each(|number| {
        fs_err::rename(generation(path, number), generation(path, number + 1))
    })
}

fn path_of(journal: LogFile, store: &Store<'_>, config: &Config) -> PathBuf {
    match journal {
        LogFile::AlertsLog => store.folder.file(ALERTS_LOG),
        LogFile::History => store.folder.file(HISTORY),
        LogFile::AttentionLog => config.attention.log.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_torn_at_any_byte_is_completed() {
        let entries = ["one\n", "one\n", "## two\n\nthree\n"];
        let whole = format!("\n{}", entries.concat());
        for cut in 1..=whole.len() {
            let tail = &whole.as_bytes()[..cut];
            assert_eq!(
                [tail, &still_owed(tail, &entries)].concat(),
                whole.as_bytes(),
                "cut at {cut}"
            );
        }
    }

    #[test]
    fn an_entry_starts_on_a_line_of_its_own() {
        assert_eq!(still_owed(b"someone's note", &["one\n"]), b"\none\n");
        assert_eq!(still_owed(b"someone's note\n", &["one\n"]), b"one\n");
    }
}
