//! Notices that a daemon's code changed on disk after it started.

mod folder;

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::moment::Moment;
use crate::sys::files;

pub const ARTIFACTS: Key = Key::new(
    "artifacts",
    Takes::Paths,
    "DEGRADED if these files or folders changed after the process started, so it runs old code",
)
.with_flag_alias("artifact");

/// Stands for a file that had already changed when we first saw the process.
const UNKNOWN_ORIGINAL: &str = "unknown";

pub fn read(section: &mut Section<'_>, home: &Path) -> Result<Vec<PathBuf>, ConfigError> {
    let texts = section.take(&ARTIFACTS, values::strings)?.unwrap_or_default();
    Ok(texts.iter().map(|text| values::resolve(text, home)).collect())
}

/// For each path, the fingerprint of what a daemon started with.
pub type Originals = BTreeMap<String, String>;

/// A file or a folder as it is now.
struct Version {
    fingerprint: String,
    /// Not the modification time, which `cp -p` and package managers carry over.
    changed: Moment,
    /// Of a folder, the entry that changed last.
    file: PathBuf,
}

/// For each artifact that is not the one that the daemon started with, words such as `PATH changed
/// at TIME`.
pub fn changed(
    paths: &[PathBuf],
    pid: i32,
    started: Moment,
    originals: &mut Originals,
) -> anyhow::Result<Vec<String>> {
    let mut changes = Vec::new();
    for path in paths {
        let Some(found) = files::if_present(fs_err::metadata(path))? else {
            // A removal leaves its time only on the folder.
            let folder = path.ancestors().find_map(|folder| folder.metadata().ok());
            let when = folder.map_or_else(Moment::default, |folder| inode_change(&folder));
            changes.push(format!("{} is missing, removed by {when}", path.display()));
            continue;
        };
        let (key, now) = if found.is_dir() {
            (format!("{}/**", path.display()), folder::version(path)?)
        } else {
            let (fingerprint, changed) = (fingerprint(&found), inode_change(&found));
            (path.display().to_string(), Version { fingerprint, changed, file: path.clone() })
        };
        // A running program cannot be rewritten in place, and a daemon may exec its new version.
        if files::is_same_file(path, format!("/proc/{pid}/exe").as_ref()) {
            originals.insert(key, now.fingerprint);
            continue;
        }
        // Times are compared only at first sight. From then on a chmod or a clock step is no change.
        let when = last_link_change(path).max(now.changed);
        let first_sight = if when <= started { &now.fingerprint } else { UNKNOWN_ORIGINAL };
        if *originals.entry(key).or_insert_with(|| first_sight.to_owned()) != now.fingerprint {
            changes.push(format!("{} changed at {when}", now.file.display()));
        }
    }
    Ok(changes)
}

fn fingerprint(file: &Metadata) -> String {
    format!("{}:{}:{}.{}", file.ino(), file.len(), file.mtime(), file.mtime_nsec())
}

/// A deployment may only turn the link `current` to a release that was unpacked earlier.
fn last_link_change(path: &Path) -> Moment {
    let steps = path.ancestors().filter_map(|step| step.symlink_metadata().ok());
    steps.filter(Metadata::is_symlink).map(|link| inode_change(&link)).max().unwrap_or_default()
}

fn inode_change(file: &Metadata) -> Moment {
    Moment::default().plus(Duration::new(
        file.ctime().try_into().unwrap_or(0),
        file.ctime_nsec().try_into().unwrap_or(0),
    ))
}
