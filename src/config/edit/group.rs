//! Which of the config's files a named table is in, or goes to.

use std::path::PathBuf;

use anyhow::{Context, anyhow, bail};
use toml_edit::{DocumentMut, Table, TomlError};

use super::{UNCHANGED, document, private};
use crate::base::keys::FromFlags;
use crate::base::names;
use crate::base::redact::Secrets;
use crate::config::Config;
use crate::config::assemble::{Assembly, Refusal};
use crate::config::texts::{Text, Texts};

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
    has_secret: bool,
}

impl Placed {
    /// Says why it went to the private drop-in, if it did.
    pub fn remark(&self) -> Option<String> {
        let remark = "It holds a secret, so it is in a private file. Do not share that file.";
        if self.has_secret { Some(remark.to_owned()) } else { None }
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

    /// The tables, and the `undeclared` names, that the `typed` names and patterns select.
    pub fn select(
        self,
        typed: &[String],
        texts: &Texts,
        undeclared: &[String],
    ) -> anyhow::Result<Vec<String>> {
        let declared = self.names_in(texts);
        let selected = names::select(self.noun, typed, declared.iter().chain(undeclared));
        if selected.is_err() {
            // The name may be in a file that is not TOML.
            for file in texts.iter() {
                parse(file)?;
            }
        }
        Ok(selected?)
    }

    /// The config with a table that flags have just given. That is in no file yet, so an error about
    /// it names the flags, and no line.
    pub(super) fn validate_new(
        self,
        name: &str,
        assembly: Assembly<'_>,
        texts: &Texts,
    ) -> anyhow::Result<Config> {
        let path = format!("{}.{name}", self.key);
        let from_flags = Some(FromFlags { path: &path, noun: self.noun });
        let loaded = Assembly { from_flags, ..assembly }.config_of(texts);
        loaded.map_err(|error| match error.downcast_ref() {
            Some(Refusal { cause, blames_flags: true, .. }) => {
                anyhow!("nothing was added: {cause}")
            }
            _ => error.context("nothing was added, because the config would be refused"),
        })
    }

    pub fn names_in(self, texts: &Texts) -> Vec<String> {
        texts.iter().flat_map(|file| self.names(file)).collect()
    }

    /// `text` with the table added, or replaced.
    pub fn with(self, text: &str, name: &str, keys: Table) -> anyhow::Result<String> {
        let mut document = text.parse()?;
        document::put(&mut document, self.key, name, keys)?;
        Ok(document.to_string())
    }

    /// Adds the table. An earlier one is replaced, with all that later files say of it.
    pub fn put(self, texts: &mut Texts, name: &str, keys: Table) -> anyhow::Result<Placed> {
        let defined_in = self.files_with(texts, name).next().map(|file| file.path.clone());
        let is_replacement = defined_in.is_some();
        let has_secret = !Secrets::in_table(self.key, name, &keys).is_empty();
        let target = if has_secret {
            private::drop_in(texts)
        } else {
            defined_in.unwrap_or_else(|| texts.main.path.clone())
        };
        for file in self.files_with(texts, name).filter(|file| file.path != target) {
            self.remove_from(file, name)?;
        }
        let file = texts.iter_mut().find(|file| file.path == target).context("no such file")?;
        edit(file, |document| document::put(document, self.key, name, keys))?;
        Ok(Placed { file: target, is_replacement, has_secret })
    }

    /// Returns what it removed, as TOML.
    pub fn remove_from(self, file: &mut Text, name: &str) -> anyhow::Result<String> {
        edit(file, |document| {
            document::remove(document, self.key, name).context("the table cannot be found")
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
    let mut document = parse(file)?;
    let outcome = change(&mut document).with_context(|| file.path.display().to_string())?;
    file.text = document.to_string();
    Ok(outcome)
}

fn parse(file: &Text) -> anyhow::Result<DocumentMut> {
    file.text.parse().map_err(|error: TomlError| {
        let (at, cause) = file.explain(&error);
        anyhow!("{UNCHANGED}: {}: {cause}", file.locate(at))
    })
}
