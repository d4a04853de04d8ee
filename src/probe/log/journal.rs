//! The new entries of a unit, or of the kernel, in systemd's journal.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::process::Command;
use std::time::Instant;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::filter::{self, Filter, Tally};
use super::lines::PIECE;
use crate::os::command::Piped;
use crate::text;

pub const KERNEL: &str = "kernel";
/// How many of the newest entries are read, where there are too many to read all.
const NEWEST_OF_A_FLOOD: u64 = 10_000;

#[derive(Debug)]
pub struct Journal {
    /// A unit's name, or `kernel`.
    pub of: String,
    pub system: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    cursor: String,
    /// False while the unit's name may be a mistake, which would otherwise be OK for good.
    pub is_known: bool,
}

#[derive(Default)]
struct Entry {
    cursor: String,
    message: Vec<u8>,
}

impl Journal {
    /// Tallies what was logged since `earlier`. With no earlier place, it only finds the end.
    pub fn read(
        &self,
        earlier: Option<&Place>,
        limit: u64,
        filter: &Filter,
        tally: Tally,
        deadline: Instant,
    ) -> anyhow::Result<(Place, Tally)> {
        let found = match earlier {
            Some(earlier) => self.read_after(&earlier.cursor, limit, filter, tally, deadline),
            None => Ok((None, tally)),
        };
        let (cursor, tally) = found.context("cannot read the journal")?;
        let cursor = match cursor {
            Some(cursor) => cursor,
            // Without permission, journalctl may print nothing and exit 0.
            None => {
                let end = self.last_cursor(&[], deadline).context("cannot read the journal")?;
                let end = end.context(
                    "there is no journal that this user may read: add the user to systemd-journal",
                )?;
                earlier.map_or(end, |place| place.cursor.clone())
            }
        };
        let is_known = earlier.is_some_and(|place| place.is_known) || self.exists(deadline)?;
        Ok((Place { cursor, is_known }, tally))
    }

    /// Gives the cursor of the last entry that came.
    fn read_after(
        &self,
        after: &str,
        limit: u64,
        filter: &Filter,
        tally: Tally,
        deadline: Instant,
    ) -> io::Result<(Option<String>, Tally)> {
        let mut entries = 0;
        let mut read_from = |start: String, until| {
            let priority = filter.matching.is_none().then(|| "--priority=err".to_owned());
            let arguments: Vec<_> = [self.selector(), start].into_iter().chain(priority).collect();
            let (mut last, mut tally, mut bytes) = (None, tally.clone(), 0);
            let ended = self.for_each_entry(&arguments, until, |Entry { cursor, message }| {
                if cursor != after {
                    (entries, bytes) = (entries + 1, bytes + message.len() as u64);
                    tally.add(&message, filter.counts(&message));
                }
                last = Some(cursor);
                if bytes > limit { Err(ErrorKind::FileTooLarge.into()) } else { Ok(()) }
            });
            (ended.map(|()| (last, tally)), entries)
        };
        let now = Instant::now();
        let half_time = now + deadline.saturating_duration_since(now) / 2;
        // `--after-cursor` would lose an entry if the cursor's own is outside the selection.
        match read_from(format!("--cursor={after}"), half_time) {
            (Err(error), entries @ 1..)
                if matches!(error.kind(), ErrorKind::FileTooLarge | ErrorKind::TimedOut) =>
            {
                // No more than were just seen to be new, so that none is counted twice.
                let newest = format!("--lines={}", NEWEST_OF_A_FLOOD.min(entries / 2 + 1));
                let (last, tally) = read_from(newest, deadline).0?;
                Ok((last, Tally { has_skipped: true, ..tally }))
            }
            (found, _) => found,
        }
    }

    /// Whether the unit has ever logged. If not, its manager has the last word.
    fn exists(&self, deadline: Instant) -> anyhow::Result<bool> {
        if self.of == KERNEL || self.last_cursor(&[self.selector()], deadline)?.is_some() {
            return Ok(true);
        }
        let mut systemctl = Command::new("systemctl");
        systemctl.arg(if self.system { "--system" } else { "--user" });
        systemctl.args(["show", "--value", "--property=LoadState", "--", &self.of]);
        let state = Piped::start(&mut systemctl, deadline).and_then(io::read_to_string);
        Ok(!state.is_ok_and(|state| state.trim() == "not-found"))
    }

    fn selector(&self) -> String {
        match (self.of.as_str(), self.system) {
            // `--dmesg` would leave out what came just before a reboot.
            (KERNEL, _) => "_TRANSPORT=kernel".to_owned(),
            (unit, true) => format!("--unit={unit}"),
            (unit, false) => format!("--user-unit={unit}"),
        }
    }

    fn last_cursor(&self, selectors: &[String], deadline: Instant) -> io::Result<Option<String>> {
        let mut last = None;
        self.for_each_entry(&[selectors, &["--lines=1".to_owned()]].concat(), deadline, |entry| {
            last = Some(entry.cursor);
            Ok(())
        })?;
        Ok(last)
    }

    fn for_each_entry(
        &self,
        arguments: &[String],
        deadline: Instant,
        mut take: impl FnMut(Entry) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut journalctl = Command::new("journalctl");
        journalctl.args(["--quiet", "--all", "--output=export", "--output-fields=MESSAGE"]);
        // With `--system` it fails if it may not read. `--user` would miss a user's entries where
        // the journal is not kept on disk.
        journalctl.args((self.system || self.of == KERNEL).then_some("--system")).args(arguments);
        let started = Piped::start(&mut journalctl, deadline);
        let mut output = BufReader::new(started.map_err(|error| {
            io::Error::other(format!("journalctl could not start: {}", error.kind()))
        })?);
        while let Some(entry) = next_entry(&mut output)? {
            take(entry)?;
        }
        output.into_inner().finish()
    }
}

/// In the export format, a field is `NAME=text` on a line. One with a line break or a colour is
/// its name on a line, its length in eight bytes, and then its value. An empty line ends an entry.
fn next_entry(output: &mut impl BufRead) -> io::Result<Option<Entry>> {
    let mut entry = Entry::default();
    loop {
        let mut line = Vec::new();
        if output.by_ref().take(PIECE as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.pop_if(|last| *last == b'\n').is_none() {
            output.skip_until(b'\n')?;
        }
        let (name, value) = match memchr::memchr(b'=', &line) {
            _ if line.is_empty() => return Ok(Some(entry)),
            Some(at) => (&line[..at], line[at + 1..].to_vec()),
            None => (&line[..], counted_value(output)?),
        };
        match name {
            b"__CURSOR" => entry.cursor = text::decode(&value),
            b"MESSAGE" => entry.message = filter::without_escapes(&value).into_owned(),
            _ => {}
        }
    }
}

fn counted_value(output: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut length, mut value) = ([0; 8], Vec::new());
    output.read_exact(&mut length)?;
    let mut whole = output.by_ref().take(u64::from_le_bytes(length));
    whole.by_ref().take(PIECE as u64).read_to_end(&mut value)?;
    io::copy(&mut whole, &mut io::sink())?;
    output.skip_until(b'\n')?;
    Ok(value)
}
