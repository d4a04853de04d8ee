//! Which files of a config may hold a secret.

use std::path::{Path, PathBuf};

use crate::config::texts::{Text, Texts, drop_in_folder};
use crate::os::files::{self, MIB};

/// Our drop-in sorts first, so that any other can override its keys.
const STEM: &str = "00-private";

/// Why a secret in `file` would not stay with this user on this host. A link or a git work tree
/// means dotfiles, which are copied elsewhere whatever their mode.
pub fn exposure(file: &Path) -> Option<&'static str> {
    if files::mode_of(file).is_some_and(|mode| mode & 0o077 != 0) {
        Some("is open to other users")
    } else if file.is_symlink() {
        Some("is a link, as to your dotfiles")
    } else {
        (!is_our_drop_in(file) && is_in_git(file)).then_some("is in a git work tree")
    }
}

/// The path of a private drop-in, which is added to `texts` if it is new.
pub fn drop_in(texts: &mut Texts) -> PathBuf {
    let folder = drop_in_folder(&texts.main.path);
    let names =
        [format!("{STEM}.toml")].into_iter().chain((2..).map(|n| format!("{STEM}-{n}.toml")));
    let path = names.map(|name| folder.join(name)).find(|path| exposure(path).is_none());
    let path = path.expect("some name is unused");
    if let Err(place) = texts.drop_ins.binary_search_by(|file| file.path.cmp(&path)) {
        texts.drop_ins.insert(place, Text::new(path.clone(), ""));
    }
    path
}

/// Keeps our drop-in out of git, where `config.d` is itself among the dotfiles.
pub fn hide_from_git(file: &Path) -> std::io::Result<()> {
    if !is_our_drop_in(file) || !is_in_git(file) {
        return Ok(());
    }
    let (list, pattern) = (file.with_file_name(".gitignore"), format!("/{STEM}*.toml"));
    let mut bytes = files::read(&list, MIB)?.unwrap_or_default();
    if String::from_utf8_lossy(&bytes).lines().any(|line| line == pattern) {
        return Ok(());
    }
    let gap = if bytes.is_empty() || bytes.ends_with(b"\n") { "" } else { "\n" };
    bytes.extend(format!("{gap}{pattern}\n").bytes());
    files::save_keeping_access(&list, &bytes)
}

fn is_our_drop_in(file: &Path) -> bool {
    files::name_of(file).starts_with(STEM)
}

/// The file, and its folder, need not exist yet.
fn is_in_git(file: &Path) -> bool {
    let real = file.ancestors().skip(1).find_map(|folder| folder.canonicalize().ok());
    real.is_some_and(|real| real.ancestors().any(|folder| folder.join(".git").exists()))
}
