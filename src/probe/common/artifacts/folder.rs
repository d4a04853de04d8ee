//! The files in a folder of code, apart from those that a running daemon or an editor writes there.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::{Version, fingerprint, inode_change};
use crate::base::moment::Moment;
use crate::sys::files;

const MOST_ENTRIES: usize = 50_000;

/// Links to folders are not followed.
pub fn version(root: &Path) -> anyhow::Result<Version> {
    let (mut folders, mut listing, mut entries) = (vec![root.to_owned()], Vec::new(), 0);
    let mut newest: (Moment, PathBuf) = (Moment::default(), root.to_owned());
    while let Some(folder) = folders.pop() {
        let mut is_written_to = false;
        for entry in files::if_present(fs_err::read_dir(&folder))?.into_iter().flatten() {
            entries += 1;
            ensure!(
                entries <= MOST_ENTRIES,
                "{} holds more than {MOST_ENTRIES} entries: give `artifacts` the folders in it that \
                 hold the code",
                root.display()
            );
            let entry = entry?;
            let (path, is_folder) = (entry.path(), entry.file_type()?.is_dir());
            if is_passed_over(&files::name_of(&path), is_folder) {
                is_written_to = true;
            } else if is_folder {
                folders.push(path);
            } else if let Some(file) = files::if_present(fs_err::metadata(&path))?
                && file.is_file()
            {
                listing.push(format!("{} {}", path.display(), fingerprint(&file)));
                newest = newest.max((inode_change(&file), path));
            } else {
                // Such as a socket that the daemon made.
                is_written_to = true;
            }
        }
        // Only the folder's time shows a removal, but a new log or cache in it moves that too.
        if !is_written_to && let Ok(found) = folder.metadata() {
            newest = newest.max((inode_change(&found), folder));
        }
    }
    listing.sort();
    let (changed, file) = newest;
    Ok(Version { fingerprint: files::digest(listing.join("\0").as_bytes()), changed, file })
}

fn is_passed_over(name: &str, is_folder: bool) -> bool {
    let name = name.to_lowercase();
    if is_folder {
        return name.starts_with('.') || ["__pycache__", "log", "logs"].contains(&name.as_str());
    }
    // A rotated log has a number or a date after its `.log`.
    let is_log = name.split_once(".log").is_some_and(|(_, rest)| {
        let rest = rest.trim_start_matches(['.', '-']);
        ["", "gz", "old"].contains(&rest) || rest.starts_with(|c: char| c.is_ascii_digit())
    });
    is_log || ["nohup.out", ".pid", ".swp", "~"].iter().any(|ending| name.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logs_and_leftovers_are_passed_over_and_code_is_not() {
        for name in ["a.log", "A.LOG.1", "a.log-20260101.gz", "nohup.out", ".a.py.swp", "a.py~"] {
            assert!(is_passed_over(name, false), "{name}");
        }
        for name in ["log.py", "app.log.js", "app.login.js", "logs", ".env"] {
            assert!(!is_passed_over(name, false), "{name}");
        }
    }
}
