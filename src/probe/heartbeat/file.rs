//! Which file a heartbeat's path means. It may be a pattern.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::moment::Moment;
use crate::os::files;

/// As in a shell. What rsync is still writing has a leading dot.
const NO_HIDDEN_FILES: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// The path as written if it exists, or else its newest match, with the time of its last change.
pub fn newest(path: &Path) -> io::Result<Option<(PathBuf, Moment)>> {
    let mut found = vec![PathBuf::new()];
    for part in path {
        let below = found.iter().map(|folder| matches_in(folder, Path::new(part)));
        found = below.collect::<io::Result<Vec<_>>>()?.concat();
    }
    let mut dated = Vec::new();
    for path in found {
        // A link may dangle, and an old dump may be pruned while we look.
        if let Some(file) = if_there(fs_err::metadata(&path))? {
            dated.push((Moment::from(file.modified()?), path));
        }
    }
    Ok(dated.into_iter().max().map(|(beat, path)| (path, beat)))
}

pub fn could_be_pattern(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '['])
}

/// The crate's own walk takes a folder that it may not enter for an empty one, and panics at a
/// name that is not UTF-8.
fn matches_in(folder: &Path, name: &Path) -> io::Result<Vec<PathBuf>> {
    let as_written = folder.join(name);
    let pattern = match Pattern::new(&name.to_string_lossy()) {
        Ok(pattern) if could_be_pattern(name) && as_written.symlink_metadata().is_err() => pattern,
        _ => return Ok(vec![as_written]),
    };
    let Some(entries) = if_there(fs_err::read_dir(folder))? else { return Ok(Vec::new()) };
    let mut matches = Vec::new();
    for entry in entries {
        let entry = entry?;
        if pattern.matches_with(&entry.file_name().to_string_lossy(), NO_HIDDEN_FILES) {
            matches.push(entry.path());
        }
    }
    Ok(matches)
}

/// A pattern for folders also matches the files beside them.
fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(None),
        result => files::if_present(result),
    }
}
