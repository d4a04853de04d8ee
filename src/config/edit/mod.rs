//! Edits of the config's files: the lock, which file gets a table, and saving.

mod document;
mod private;

use std::io::ErrorKind;
use std::mem;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use rustix::fs::Access;
use rustix::io::Errno;
use toml_edit::{DocumentMut, Table, TomlError};

use super::loss;
use super::texts::{Text, Texts};
use crate::environment::Environment;
use crate::moment::span;
use crate::names;
use crate::os::files;
use crate::redact::Secrets;
use crate::state::folder::Folder;

const UNCHANGED: &str = "nothing was changed";
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
/// Another edit of ours is over by then, so a shorter wait is not worth a message.
const SILENT_WAIT: Duration = Duration::from_secs(1);

/// The config's files, if they may be edited.
pub fn read(env: &Environment) -> anyhow::Result<Texts> {
    let texts = Texts::read(env.config_file())?;
    // What is left of a lost config would load, and replace the last good copy.
    loss::ensure_none(&texts, env, &Folder::new(env)).context(UNCHANGED)?;
    Ok(texts)
}

/// Saves what `change` does to the config's files. Two edits at once take turns, and `warn` is
/// told if that takes long.
pub fn rewrite<T>(
    env: &Environment,
    warn: &dyn Fn(String),
    change: impl FnOnce(&mut Texts) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    with_lock(&env.config_file(), warn, || {
        let old = read(env)?;
        let mut new = old.clone();
        let outcome = change(&mut new)?;
        let has_keys = |texts: &Texts| texts.iter().any(Text::has_keys);
        if !new.main.has_keys() && (old.main.has_keys() || has_keys(&old) && !has_keys(&new)) {
            // Otherwise a run would report the file as emptied by accident.
            new.main.text.push_str("\n[checks]\n");
        }
        save(&old, &new)?;
        Ok(outcome)
    })
}

/// Locks the folder that really holds the config, so that edits through a link and by the real
/// path exclude each other. A lock on the file would be lost when it is replaced by rename.
fn with_lock<T>(
    config: &Path,
    warn: &dyn Fn(String),
    work: impl FnOnce() -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    fs_err::create_dir_all(files::folder_of(config))?;
    let target = files::follow_links(config);
    let folder = Some(files::folder_of(&target)).filter(|folder| folder.is_dir());
    let folder = folder.unwrap_or(files::folder_of(config));
    let mut lock = fd_lock::RwLock::new(fs_err::File::open(folder)?);
    let (start, folder, mut has_warned) = (Instant::now(), folder.display(), false);
    loop {
        match lock.try_write() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // On a file system that has no locks, the edit goes ahead without one.
            _held => return work(),
        }
        let limit = span(LOCK_TIMEOUT);
        ensure!(start.elapsed() < LOCK_TIMEOUT, "{UNCHANGED}: {folder} is locked after {limit}");
        if !has_warned && start.elapsed() > SILENT_WAIT {
            warn(format!("waiting for another program, which has locked {folder}"));
            has_warned = true;
        }
        thread::sleep(Duration::from_millis(20));
    }
}

fn save(old: &Texts, new: &Texts) -> anyhow::Result<()> {
    let before = |file: &Text| old.iter().find(|it| it.path == file.path).map(|it| &it.text);
    // An override is removed before what it overrides, so that each step leaves a config that loads.
    let mut changed: Vec<_> = new.iter().rev().filter(|it| before(it) != Some(&it.text)).collect();
    // A table that moves is written before it is removed, so that a failure halfway loses nothing.
    changed.sort_by_key(|file| file.text.len() < before(file).map_or(0, String::len));
    changed.iter().copied().try_for_each(ensure_replaceable)?;
    for file in changed {
        // An empty link stays: other hosts may have links to its target too.
        if file.text.trim().is_empty() && file.path != new.main.path && !file.path.is_symlink() {
            fs_err::remove_file(&file.path)?;
        } else {
            private::hide_from_git(&file.path)?;
            files::save_keeping_access(&file.path, file.to_saved().as_bytes())?;
        }
    }
    Ok(())
}

fn ensure_replaceable(file: &Text) -> anyhow::Result<()> {
    let target = files::follow_links(&file.path);
    match rustix::fs::access(files::folder_of(&target), Access::WRITE_OK) {
        Ok(()) | Err(Errno::NOENT) => Ok(()),
        Err(error) => bail!("{UNCHANGED}: {} cannot be replaced: {error}", file.path.display()),
    }
}

/// The tables under one key, such as `[checks.NAME]`.
#[derive(Clone, Copy)]
pub struct Group {
    key: &'static str,
    noun: &'static str,
}

pub const CHECKS: Group = Group { key: "checks", noun: "check" };
pub const CHANNELS: Group = Group { key: "notify", noun: "channel" };

/// Where a table was written.
pub struct Placed {
    pub file: PathBuf,
    pub is_replacement: bool,
    /// The file that it would have gone to, had it held no secret.
    not_private: Option<PathBuf>,
}

impl Placed {
    /// Says why it went to a private drop-in, if it did.
    pub fn remark(&self) -> Option<String> {
        let usual = self.not_private.as_ref()?.display();
        Some(format!(
            "It holds a secret, so it went into a private file: {usual} is open to other users, \
             a link, or in git."
        ))
    }
}

impl Group {
    /// The files that have keys for a table. The first defines it.
    pub fn files_with<'a>(
        self,
        texts: &'a mut Texts,
        name: &str,
    ) -> impl Iterator<Item = &'a mut Text> {
        texts.iter_mut().filter(move |file| self.names(file).iter().any(|other| other == name))
    }

    pub fn ensure_new(self, texts: &mut Texts, name: &str) -> anyhow::Result<()> {
        let Some(file) = self.files_with(texts, name).next() else { return Ok(()) };
        let (noun, file) = (self.noun, file.path.display());
        bail!("there is a {noun} named `{name}` already: edit {file}, or remove it first")
    }

    pub fn lacks(self, name: &str, known: impl IntoIterator<Item = String>) -> String {
        let suggestion = names::suggestion(name, known);
        format!("there is no {} named `{name}` in the config{suggestion}", self.noun)
    }

    pub fn names_in(self, texts: &Texts) -> Vec<String> {
        texts.iter().flat_map(|file| self.names(file)).collect()
    }

    /// `text` with the table added, or replaced.
    pub(super) fn with(self, text: &str, name: &str, keys: Table) -> anyhow::Result<String> {
        let mut document = text.parse()?;
        document::put(&mut document, self.key, name, keys)?;
        Ok(document.to_string())
    }

    /// Adds the table. An earlier one is replaced, with all that later files say of it.
    pub fn put(self, texts: &mut Texts, name: &str, keys: Table) -> anyhow::Result<Placed> {
        let defined_in = self.files_with(texts, name).next().map(|file| file.path.clone());
        let is_replacement = defined_in.is_some();
        let mut target = defined_in.unwrap_or_else(|| texts.main.path.clone());
        let would_leak = !Secrets::in_config(&keys).is_empty() && !private::is_private(&target);
        let not_private = would_leak.then(|| mem::replace(&mut target, private::drop_in(texts)));
        for file in self.files_with(texts, name).filter(|file| file.path != target) {
            self.remove_from(file, name)?;
        }
        let file = texts.iter_mut().find(|file| file.path == target).context("no such file")?;
        edit(file, |document| document::put(document, self.key, name, keys))?;
        Ok(Placed { file: target, is_replacement, not_private })
    }

    /// Returns what it removed, as TOML.
    pub fn remove_from(self, file: &mut Text, name: &str) -> anyhow::Result<String> {
        edit(file, |document| {
            document::remove(document, self.key, name).with_context(|| self.lacks(name, []))
        })
    }

    /// Empty if the file is not TOML.
    fn names(self, file: &Text) -> Vec<String> {
        file.text.parse().map(|document| document::names(&document, self.key)).unwrap_or_default()
    }
}

fn edit<T>(
    file: &mut Text,
    change: impl FnOnce(&mut DocumentMut) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let mut document = file.text.parse().map_err(|error: TomlError| {
        // The error's own display quotes the line, which may hold a secret.
        let place = file.locate(error.span().map_or(0, |span| span.start));
        anyhow!("{UNCHANGED}: {place}: not valid TOML: {}", error.message())
    })?;
    let outcome = change(&mut document).with_context(|| file.path.display().to_string())?;
    file.text = document.to_string();
    Ok(outcome)
}

#[cfg(test)]
mod tests;
