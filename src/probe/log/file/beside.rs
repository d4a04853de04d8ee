//! Finds the files that a log may have been rotated to.

use std::cmp::Reverse;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::os::files;
use crate::probe::log::rotation::{Mark, Role};

/// How many files of each role are opened beside the log, the newest first.
const MOST_OPENED: usize = 16;

/// Those that may hold text of the log, the newest first.
pub fn files_beside(log: &Path, known: &[Mark]) -> io::Result<Vec<(PathBuf, Role)>> {
    let log = files::follow_links(log);
    let name = files::name_of(&log);
    let stem = name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem);
    let mut found = Vec::new();
    for entry in fs::read_dir(files::folder_of(&log))? {
        let entry = entry?;
        let other = entry.file_name().to_string_lossy().into_owned();
        let is_known = known.iter().any(|mark| mark.inode == entry.ino());
        if other != name
            && (is_known || other.starts_with(stem))
            && let Some(about) = entry.metadata().ok().filter(|about| about.is_file())
        {
            let role = match other.strip_suffix(".gz") {
                Some(plain) if is_rotated_name(plain, &name, stem) => Role::Compressed,
                None if is_rotated_name(&other, &name, stem) => Role::Rotated,
                _ => Role::Neighbour,
            };
            found.push(((about.mtime(), about.mtime_nsec()), entry.path(), role));
        }
    }
    found.sort_by_key(|&(modified, ..)| Reverse(modified));
    // Busy neighbours must not crowd out the rotated files.
    let of_role = |role| found.iter().filter(move |it| it.2 == role).take(MOST_OPENED);
    let chosen = [Role::Rotated, Role::Compressed, Role::Neighbour].into_iter().flat_map(of_role);
    Ok(chosen.map(|(_, path, role)| (path.clone(), *role)).collect())
}

/// `app.log.1`, `app.log-20260131`, `app.log.old`, `app.1.log` or `app-2026-01-31.log`. Not
/// `app-2.log`, which may be another program's, nor `app.log.2.gz`.
fn is_rotated_name(other: &str, name: &str, stem: &str) -> bool {
    let is_stamp = |text: &str| {
        text.starts_with(['.', '-', '_'])
            && text.chars().all(|c| c.is_ascii_digit() || ".-_:TZ".contains(c))
    };
    let suffix = other.strip_prefix(name);
    let infix = other.strip_prefix(stem).and_then(|rest| rest.strip_suffix(&name[stem.len()..]));
    suffix.is_some_and(|it| is_stamp(it) || [".old", ".bak"].contains(&it))
        || infix.is_some_and(|it| is_stamp(it) && (it.starts_with('.') || it.len() > 8))
}
