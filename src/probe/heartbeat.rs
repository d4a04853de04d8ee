//! A file that a daemon or a job touches for as long as it works.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::contract::{
    Attempt, Finding, IfExcused, Kind, Late, Pace, Probe, ReadProbe, path_subject,
};
use crate::alert::Remembered;
use crate::base::keys::{Key, Section};
use crate::base::moment::{Moment, span};
use crate::base::verdict::{Reading, Verdict};
use crate::sys::files;

pub const KIND: Kind = Kind { key: HEARTBEAT.info, options: &[&[MAX_AGE.info]], read };

const HEARTBEAT: Key<PathBuf> = Key::path(
    "heartbeat",
    "Watch a file that must be touched regularly. With a pattern, the newest match counts",
);
const MAX_AGE: Key<Duration> = Key::duration("max_age", "DOWN if the file is older than this");

#[derive(Debug)]
struct Heartbeat {
    path: PathBuf,
    max_age: Duration,
}

#[derive(Serialize, Deserialize)]
struct HeartbeatMemo {
    #[serde(default)]
    content: Content,
}

impl Remembered for HeartbeatMemo {
    const TAG: &str = "heartbeat";
}

fn read(section: &mut Section<'_>) -> ReadProbe {
    let path = section.require(&HEARTBEAT)?;
    let Some(max_age) = section.take(&MAX_AGE)? else {
        return Err(section.needs(&format!("{}, such as \"3m\"", section.spell(&MAX_AGE.info))));
    };
    Ok(Box::new(Heartbeat { path, max_age }))
}

impl Probe for Heartbeat {
    type Memo = HeartbeatMemo;

    fn subject(&self) -> Value {
        path_subject(&self.path)
    }

    fn observe(
        &self,
        attempt: &Attempt,
        memo: Option<HeartbeatMemo>,
    ) -> anyhow::Result<Finding<HeartbeatMemo>> {
        let max_age = self.max_age;
        let mut content = memo.map(|memo| memo.content).unwrap_or_default();
        let matches = matches(&self.path)?;
        let newest = content.newest_that_counts(&matches);
        let beat = newest.map(|file| file.changed);
        let empty = matches.last().filter(|&file| Some(file) != newest);
        let now = attempt.context.clock().now();

        let shown = newest.or(empty).map_or(&self.path, |file| &file.path).display();
        let mut reading = match beat {
            None if empty.is_some() => Reading::new(
                Verdict::Down,
                format!(
                    "{shown} is empty, and had content before. If that is meant, run {}",
                    attempt.forget_command()
                ),
            ),
            None if could_be_pattern(&self.path) => {
                Reading::new(Verdict::Down, format!("{shown} is missing: nothing matches it"))
            }
            None => Reading::new(Verdict::Down, format!("{shown} is missing")),
            Some(beat) if now.apart(beat) <= max_age => {
                Reading::new(Verdict::Ok, format!("{shown} was touched at {}", beat.brief()))
            }
            Some(beat) if beat > now => Reading::new(
                Verdict::Down,
                format!("{shown} is dated {} in the future", span(beat.since(now))),
            ),
            Some(beat) => Reading::new(
                Verdict::Down,
                format!(
                    "{shown} is stale: touched at {}, more than {} ago",
                    beat.brief(),
                    span(max_age)
                ),
            ),
        };
        if let Some(empty) = empty.filter(|_| beat.is_some() && reading.verdict.is_bad()) {
            let newer = format!("{} is newer, but empty", empty.path.display());
            reading = Reading::with_reasons(Verdict::Down, reading.reasons.iter().chain([&*newer]));
        }
        let mut pace = Pace { max_age, last_sign: beat, late: None };
        if reading.verdict.is_bad() {
            pace.late = Some(Late { names: vec![shown.to_string()], if_excused: IfExcused::Ok });
        }
        Ok(Finding { pace: Some(pace), ..Finding::remembering(reading, HeartbeatMemo { content }) })
    }
}

/// As in a shell. What rsync is still writing has a leading dot.
const NO_HIDDEN_FILES: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// Which file a heartbeat's path means. It may be a pattern.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    pub changed: Moment,
    pub path: PathBuf,
    /// `None` unless it is a regular file.
    has_content: Option<bool>,
}

/// What earlier runs saw in the files. A dump that fails leaves an empty file with a new time.
#[derive(Default, Serialize, Deserialize)]
pub struct Content {
    /// Whether any match has ever had content.
    had_content: bool,
    /// Whether the newest match counted at the last run.
    was_whole: bool,
}

impl Content {
    /// Once a match has had content, empty files do not count. If all have just become empty, they
    /// count for one more run, since a file that is rewritten is empty for a moment.
    pub fn newest_that_counts<'a>(&mut self, matches: &'a [Match]) -> Option<&'a Match> {
        self.had_content |= matches.iter().any(|file| file.has_content == Some(true));
        let counted =
            matches.iter().rfind(|file| !self.had_content || file.has_content != Some(false));
        let is_whole = counted.is_some() && counted == matches.last();
        let was_whole = std::mem::replace(&mut self.was_whole, is_whole);
        counted.or(matches.last().filter(|_| was_whole))
    }
}

/// The path as written if it exists, or else its matches, oldest first.
pub fn matches(path: &Path) -> io::Result<Vec<Match>> {
    let mut found = vec![PathBuf::new()];
    for part in path {
        let below = found.iter().map(|folder| matches_in(folder, Path::new(part)));
        found = below.collect::<io::Result<Vec<_>>>()?.concat();
    }
    let mut dated = Vec::new();
    for path in found {
        // A link may dangle, and an old dump may be pruned while we look.
        if let Some(file) = if_there(fs_err::metadata(&path))? {
            let has_content = file.is_file().then_some(file.len() > 0);
            dated.push(Match { changed: file.modified()?.into(), path, has_content });
        }
    }
    dated.sort();
    Ok(dated)
}

fn could_be_pattern(path: &Path) -> bool {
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
