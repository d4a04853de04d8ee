//! The new lines of a log file, and of the files that it was rotated to.

mod beside;
mod compressed;

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, bail};
use log::debug;
use serde::{Deserialize, Serialize};

use self::beside::files_beside;
use super::access;
use super::filter::{Filter, Tally};
use super::lines::{self, PIECE, Unfinished};
use super::rotation::{self, FileTime, Mark, Opened, Role};
use crate::debug::OrLog;
use crate::os::files;

/// How many files are followed to the next run, the log among them.
const MOST_MARKS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    marks: Vec<Mark>,
    newest: FileTime,
    /// Whether the log itself was missing.
    pub is_missing: bool,
}

/// Tallies at most `limit` bytes of what was written since `earlier`. With no earlier place, it
/// only finds the end.
pub fn read(
    path: &Path,
    earlier: Option<&Place>,
    limit: u64,
    filter: &Filter,
    tally: Tally,
) -> anyhow::Result<(Place, Tally)> {
    // A rotation in the middle of a read makes it fail.
    let found = files::retry_once(|| read_once(path, earlier, limit, filter, tally.clone()));
    if let Err(error) = &found
        && error.kind() == ErrorKind::PermissionDenied
        && let Some(advice) = access::advice_for_file()
    {
        bail!("cannot read the log: {error}: {advice}");
    }
    found.context("cannot read the log")
}

fn read_once(
    path: &Path,
    earlier: Option<&Place>,
    limit: u64,
    filter: &Filter,
    mut tally: Tally,
) -> io::Result<(Place, Tally)> {
    let live = files::if_present(open(path, Role::Live))?;
    let is_missing = live.is_none();
    let mut opened = Vec::from_iter(live);
    let known = earlier.map_or(&[][..], |place| &place.marks);
    for (path, role) in files_beside(path, known).or_log("list a log's folder").unwrap_or_default()
    {
        let file = open(&path, role).or_log("open a rotated log");
        opened.extend(file.filter(|file| opened.iter().all(|other| other.inode != file.inode)));
    }
    let starts = match earlier {
        Some(earlier) => rotation::starts(&opened, known, earlier.newest),
        None => opened.iter().map(end_of).collect::<io::Result<_>>()?,
    };

    let (mut room, mut stretches) = (limit, Vec::new());
    for (file, start) in opened.iter().zip(starts) {
        let Some(start) = start.map(|start| past_hole(file, start)) else { continue };
        let taken = (file.length - start).min(room);
        room -= taken;
        tally.has_skipped |= taken < file.length - start;
        stretches.push((file, file.length - taken, taken < file.length - start));
    }
    let gzipped = || opened.iter().filter(|file| file.role == Role::Compressed);
    for file in gzipped().rev().filter(|it| earlier.is_some_and(|place| it.modified > place.newest))
    {
        compressed::scan(file, known, &opened, limit, filter, &mut tally)
            .or_log("read a compressed log");
    }
    let mut marks = Vec::new();
    for &(file, start, is_cut) in stretches.iter().rev() {
        // A program may die in mid-line, so a line waits for its end only while the log is growing.
        let is_growing =
            file.role == Role::Live && earlier.is_some_and(|place| file.modified > place.newest);
        let unfinished = if is_growing { Unfinished::Wait } else { Unfinished::Judge };
        marks.insert(0, scan(file, start, is_cut, unfinished, filter, &mut tally)?);
    }
    marks.truncate(MOST_MARKS);
    let changes = stretches.iter().map(|&(file, ..)| file).chain(gzipped()).map(|it| it.modified);
    let newest = changes.max().or(earlier.map(|place| place.newest)).unwrap_or_default();
    // The first read may have judged an unfinished last line, but that is an old one.
    Ok((Place { marks, newest, is_missing }, earlier.map(|_| tally).unwrap_or_default()))
}

fn open(path: &Path, role: Role) -> io::Result<Opened> {
    Opened::new(files::open_regular(path, fs_err::OpenOptions::new().read(true))?.into(), role)
}

/// Where the next line starts. One that is half written is still to come.
fn end_of(file: &Opened) -> io::Result<Option<u64>> {
    if file.role != Role::Live {
        return Ok((file.role == Role::Rotated).then_some(file.length));
    }
    let end = file.bytes_before(file.length, PIECE as u64)?;
    let unfinished = end.iter().rev().take_while(|&&byte| byte != b'\n').count();
    Ok(Some(file.length - unfinished as u64))
}

/// A program that keeps its offset in a truncated file leaves a hole, which is no new text.
fn past_hole(file: &Opened, start: u64) -> u64 {
    let data = rustix::fs::seek(&file.file, rustix::fs::SeekFrom::Data(start));
    data.unwrap_or(start).min(file.length)
}

/// `is_cut` says that the text before `start` was skipped.
fn scan(
    file: &Opened,
    mut start: u64,
    is_cut: bool,
    unfinished: Unfinished,
    filter: &Filter,
    tally: &mut Tally,
) -> io::Result<Mark> {
    if start == file.length {
        return file.mark(start);
    }
    debug!("log: reading bytes {start} to {} of inode {}", file.length, file.inode);
    let before = file.mark(start)?;
    (&file.file).seek(SeekFrom::Start(start))?;
    let mut text = BufReader::with_capacity(PIECE, (&file.file).take(file.length - start));
    if is_cut && !matches!(file.bytes_before(start, 1)?[..], [] | [b'\n' | 0]) {
        // The start of this line, which was skipped, may be what `ignore` matches.
        start += text.skip_until(b'\n')? as u64;
    }
    let after = file.mark(start + lines::scan(text, unfinished, filter, tally)?)?;
    if !file.has_text_of(&before) {
        return Err(io::Error::other("it was truncated while it was read"));
    }
    Ok(after)
}

#[cfg(test)]
mod tests;
