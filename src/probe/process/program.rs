//! Whether a process runs the program at a path, though it was started by another name for it.

use std::path::Path;

use crate::sys::files::is_same_file;

/// `started_as` is the first argument of the process, and has the file name of `program`.
pub fn is_run_by(pid: i32, program: &Path, started_as: &Path) -> bool {
    // The Pythons of two virtual environments are one file, so only their folders tell them apart.
    if started_as.is_absolute() {
        let folders = program.parent().zip(started_as.parent());
        return folders.is_some_and(|(wanted, found)| is_same_file(wanted, found));
    }
    let Ok(program) = program.canonicalize() else { return false };
    match std::fs::read_link(format!("/proc/{pid}/exe")) {
        // The kernel marks a file that was replaced, as by an upgrade.
        Ok(running) => {
            Path::new(running.to_string_lossy().trim_end_matches(" (deleted)")) == program
        }
        // The link of another user's process cannot be read, so the name is all there is.
        Err(_) => true,
    }
}
