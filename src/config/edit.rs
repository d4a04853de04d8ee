//! Adds and removes named tables as edits to the text, so that every other byte stays as it was typed.

use std::ops::Range;

use anyhow::{Context, bail, ensure};
use fd_lock::RwLock;
use rustix::fs::Access;
use rustix::io::Errno;
use toml_edit::{Document, Item, Key, Table};

use super::loss;
use super::texts::{Text, Texts};
use crate::environment::Environment;
use crate::names;
use crate::os::files::{self, PRIVATE};
use crate::state::folder::Folder;

const UNCHANGED: &str = "nothing was changed";

/// Saves what `change` does to the config's files. Two edits at once take turns; the lock is on
/// the folder, because a rename gives a file a new inode.
pub fn rewrite<T>(
    env: &Environment,
    change: impl FnOnce(&mut Texts) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let main = env.config_file();
    fs_err::create_dir_all(files::folder_of(&main))?;
    let mut lock = RwLock::new(fs_err::File::open(files::folder_of(&main))?);
    let _held = lock.write();
    let old = Texts::read(main)?;
    // What is left of a lost config would load, and replace the last good copy.
    loss::ensure_none(&old, env, &Folder::new(env)).context(UNCHANGED)?;
    let mut new = old.clone();
    let outcome = change(&mut new)?;
    if old.main.has_keys() && !new.main.has_keys() {
        // So that no run takes the file for one that was emptied by accident.
        new.main.text.push_str("\n[checks]\n");
    }
    let changed = || new.iter().filter(|&file| !old.iter().any(|same| same == file));
    changed().try_for_each(ensure_replaceable)?;
    // Overrides go before what they override, so that each step leaves a config that loads.
    for Text { path, text } in changed().rev() {
        files::save(path, text.as_bytes(), files::mode_of(path).unwrap_or(PRIVATE))?;
    }
    Ok(outcome)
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

/// A text, parted into the lines of one table and all others.
pub struct Removal {
    pub kept: String,
    pub taken: String,
}

impl Group {
    /// The files that have a say in a table. The first defines it.
    pub fn files_with<'a>(
        self,
        texts: &'a mut Texts,
        name: &str,
    ) -> impl Iterator<Item = &'a mut Text> {
        texts
            .iter_mut()
            .filter(move |file| self.names(&file.text).iter().any(|other| other == name))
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
        texts.iter().flat_map(|file| self.names(&file.text)).collect()
    }

    pub fn with(self, text: &str, name: &str, keys: Table) -> String {
        let gap = match text {
            "" => "",
            _ if text.ends_with('\n') => "\n",
            _ => "\n\n",
        };
        format!(
            "{text}{}",
            with_newlines_of(text, &format!("{gap}{}", self.stanza(text, name, &keys)))
        )
    }

    /// Adds the table. An earlier one is replaced, with all that later files say of it.
    pub fn put(self, texts: &mut Texts, name: &str, keys: Table) -> anyhow::Result<()> {
        let mut files: Vec<&mut Text> = self.files_with(texts, name).collect();
        let Some((first, later)) = files.split_first_mut() else {
            texts.main.text = self.with(&texts.main.text, name, keys);
            return Ok(());
        };
        first.text = self.replacing(&first.text, name, keys)?;
        for file in later {
            file.text = self.without(&file.text, name)?.kept;
        }
        Ok(())
    }

    /// Puts new keys where the table stood, below any comment about it.
    fn replacing(self, text: &str, name: &str, keys: Table) -> anyhow::Result<String> {
        let Removal { kept, taken } = self.without(text, name)?;
        // Anywhere else, a header would take in the keys that follow it.
        let place = text.find(&taken).filter(|_| taken.trim_start().starts_with('['));
        Ok(match place {
            Some(at) => {
                let stanza = with_newlines_of(text, &self.stanza(text, name, &keys));
                [&text[..at], &stanza, &text[at + taken.len()..]].concat()
            }
            None => self.with(&kept, name, keys),
        })
    }

    /// Drops the lines of the table's header and keys. Lines that are only comments stay.
    pub fn without(self, text: &str, name: &str) -> anyhow::Result<Removal> {
        let document = Document::parse(text).ok().context("the config is not valid TOML")?;
        let group = self.spelling(&document).and_then(|key| document.get(&key)?.as_table_like());
        let (key, table) = group
            .and_then(|group| group.get_key_value(name))
            .with_context(|| self.lacks(name, []))?;
        let values =
            table.as_table_like().into_iter().flat_map(|keys| keys.iter().map(|(_, item)| item));
        let doomed: Vec<Range<usize>> = values
            .map(Item::span)
            .chain([key.span(), table.as_value().and_then(|inline| inline.span())])
            .flatten()
            .collect();

        let (mut kept, mut taken) = (String::new(), String::new());
        let mut start = 0;
        let mut just_dropped = false;
        for line in text.split_inclusive('\n') {
            let end = start + line.len();
            let dropped = doomed.iter().any(|span| span.start < end && start < span.end);
            let doubled_gap = just_dropped && line.trim().is_empty() && ends_in_blank_line(&kept);
            if dropped {
                taken.push_str(line);
            } else if !doubled_gap {
                kept.push_str(line);
            }
            (start, just_dropped) = (end, dropped);
        }
        if just_dropped && ends_in_blank_line(&kept) {
            kept.truncate(kept.len() - if kept.ends_with("\r\n") { 2 } else { 1 });
        }
        let mut others = self.names(text);
        others.retain(|other| other != name);
        ensure!(
            self.names(&kept) == others,
            "`{name}` shares its lines with another {}: edit the file by hand",
            self.noun
        );
        Ok(Removal { kept, taken })
    }

    fn stanza(self, text: &str, name: &str, keys: &Table) -> String {
        let group = Document::parse(text).ok().and_then(|document| self.spelling(&document));
        format!("[{}.{}]\n{keys}", group.as_deref().unwrap_or(self.key), Key::new(name))
    }

    /// Empty if the text is not TOML.
    fn names(self, text: &str) -> Vec<String> {
        let Ok(document) = Document::parse(text) else { return Vec::new() };
        let group = self.spelling(&document).and_then(|key| document.get(&key)?.as_table_like());
        group.into_iter().flat_map(|group| group.iter()).map(|(name, _)| name.to_owned()).collect()
    }

    /// Its key, in the letter case that this file uses.
    fn spelling(self, document: &Document<&str>) -> Option<String> {
        document
            .iter()
            .map(|(key, _)| key.to_owned())
            .find(|key| key.eq_ignore_ascii_case(self.key))
    }
}

fn with_newlines_of(model: &str, text: &str) -> String {
    text.replace('\n', if model.contains("\r\n") { "\r\n" } else { "\n" })
}

fn ends_in_blank_line(text: &str) -> bool {
    text.lines().next_back().is_some_and(|line| line.trim().is_empty())
}
