//! Whether the files that a service is started from are still there.

use std::path::Path;

use crate::probe::process::interpreter;
use crate::sys::files;

/// Where systemd looks for a program that has no path.
const SEARCH_PATH: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/// The program in `command`, or the script that it runs, if that is known to be gone.
pub fn missing(command: &[String]) -> Option<String> {
    let words: Vec<&str> = command.iter().map(String::as_str).collect();
    // systemd expands variables only when it starts the command.
    let script = interpreter::script(&words).filter(|it| it.starts_with('/') && !it.contains('$'));
    let is_gone = |file: &&str| {
        let is_absent = |folder| Path::new(folder).join(file).try_exists().is_ok_and(|is| !is);
        SEARCH_PATH.iter().all(is_absent) && files::find_on_path(file).is_none()
    };
    words.first().copied().into_iter().chain(script).find(is_gone).map(str::to_owned)
}
