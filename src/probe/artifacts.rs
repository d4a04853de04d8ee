//! Notices that a daemon's code changed on disk after it started.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::process_memo::ProcessMemo;
use crate::keys::{ConfigError, Key, Section, Takes, values};
use crate::moment::Moment;
use crate::os::files;

pub const ARTIFACTS: Key =
    Key::new("artifacts", Takes::Paths, "Files that must not change under it")
        .with_flag_alias("artifact");

/// Stands for a file that had already changed when we first saw the process.
const UNKNOWN_ORIGINAL: &str = "unknown";

pub(super) fn read(section: &mut Section<'_>, home: &Path) -> Result<Vec<PathBuf>, ConfigError> {
    let texts = section.take(&ARTIFACTS, values::strings)?.unwrap_or_default();
    Ok(texts.iter().map(|text| values::resolve(text, home)).collect())
}

/// For `add`.
pub(super) fn warnings(paths: &[PathBuf]) -> impl Iterator<Item = String> {
    paths.iter().filter(|path| path.is_dir()).map(|folder| {
        format!(
            "{} is a folder, so only an entry that is added, removed or renamed in it is seen, \
             and no edit of a file. Name the files instead.",
            folder.display()
        )
    })
}

/// A reason for each artifact that is not the one the process started with.
pub(super) fn changed(paths: &[PathBuf], process: &mut ProcessMemo) -> anyhow::Result<Vec<String>> {
    let mut reasons = Vec::new();
    for path in paths {
        let (what, when) = match files::if_present(fs_err::metadata(path))? {
            Some(file) if is_original(path, &file, process) => continue,
            Some(file) => ("changed at", last_change(path, &file)),
            // A removal leaves its time only on the folder.
            None => (
                "is missing, removed by",
                path.ancestors()
                    .find_map(|folder| folder.metadata().ok())
                    .map_or_else(Moment::default, |folder| inode_change(&folder)),
            ),
        };
        reasons.push(format!(
            "{} {what} {when}, but process {} started at {}: it runs old code",
            path.display(),
            process.pid,
            process.started
        ));
    }
    Ok(reasons)
}

fn is_original(path: &Path, file: &Metadata, process: &mut ProcessMemo) -> bool {
    let now = format!("{}:{}:{}.{}", file.ino(), file.len(), file.mtime(), file.mtime_nsec());
    // A running program cannot be rewritten in place, and a daemon may exec its new version.
    let executable = std::fs::metadata(format!("/proc/{}/exe", process.pid));
    if executable.is_ok_and(|running| (running.dev(), running.ino()) == (file.dev(), file.ino())) {
        process.artifacts.insert(path.display().to_string(), now);
        return true;
    }
    // Times are compared only at first sight. From then on a chmod or a clock step is no change.
    let first_sight = || {
        if last_change(path, file) <= process.started {
            now.clone()
        } else {
            UNKNOWN_ORIGINAL.to_owned()
        }
    };
    *process.artifacts.entry(path.display().to_string()).or_insert_with(first_sight) == now
}

/// Not the modification time, which `cp -p` and package managers carry over. A link on the way
/// counts too: a deployment may only turn `current` to a release that was unpacked earlier.
fn last_change(path: &Path, file: &Metadata) -> Moment {
    let steps = path.ancestors().filter_map(|step| step.symlink_metadata().ok());
    let links = steps.filter(Metadata::is_symlink);
    links.map(|link| inode_change(&link)).fold(inode_change(file), Moment::max)
}

fn inode_change(file: &Metadata) -> Moment {
    Moment::default().plus(Duration::new(
        file.ctime().try_into().unwrap_or(0),
        file.ctime_nsec().try_into().unwrap_or(0),
    ))
}
