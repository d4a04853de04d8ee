//! Reads one TOML table key by key. Unlike a derived reader it ignores the case of keys, gives
//! every fault a line, and never quotes a command, which may hold a token.
//!
//! A table may be spread over several files. Then tables merge, and of values the last one holds.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use toml_edit::{Item, Key as WrittenKey, Table, TableLike};

use super::{Key, values};
use crate::base::names;

/// Why a config is refused, and the byte at which to look, counting through all its files.
#[derive(Debug)]
pub struct ConfigError {
    pub at: usize,
    pub cause: String,
    /// A misspelt key explains a missing one, so it should be reported first.
    pub is_missing_key: bool,
}

impl ConfigError {
    pub fn new(span: Option<Range<usize>>, cause: impl Into<String>) -> Self {
        Self { at: span.map_or(0, |span| span.start), cause: cause.into(), is_missing_key: false }
    }
}

#[derive(Default)]
pub struct Section<'a> {
    /// The dotted path, empty at the top.
    path: String,
    /// Where each file that has this table names it.
    headers: Vec<Range<usize>>,
    unread: Vec<Entry<'a>>,
    asked: Vec<&'static str>,
    /// The keys of the top level. One that is added at the end of a file lands in the last table.
    settings: Vec<&'static str>,
    taken: Vec<(Key, &'a Item)>,
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    /// The number of its file's first byte, counting through all files.
    offset: usize,
    key: &'a WrittenKey,
    item: &'a Item,
}

impl<'a> Entry<'a> {
    fn all_of(table: &'a dyn TableLike, offset: usize) -> impl Iterator<Item = Self> {
        let pairs = table.iter().filter_map(|(name, _)| table.get_key_value(name));
        pairs.map(move |(key, item)| Self { offset, key, item })
    }

    fn is_named(&self, name: &str) -> bool {
        self.key.get().replace('-', "_").eq_ignore_ascii_case(name)
    }

    fn span(&self) -> Option<Range<usize>> {
        self.key.span().map(|span| self.offset + span.start..self.offset + span.end)
    }
}

impl<'a> Section<'a> {
    #[cfg(test)]
    pub fn top(table: &'a Table) -> Self {
        Self::merged([(0, table)])
    }

    /// The top of each file, with the number of that file's first byte.
    pub fn merged(files: impl IntoIterator<Item = (usize, &'a Table)>) -> Self {
        let entries = files.into_iter().flat_map(|(offset, table)| Entry::all_of(table, offset));
        Self { unread: entries.collect(), ..Self::default() }
    }

    /// The value of `key`, if it is there, as `convert` reads it.
    pub fn take<T>(
        &mut self,
        key: &Key,
        convert: impl FnOnce(&Item) -> Result<T, String>,
    ) -> Result<Option<T>, ConfigError> {
        if self.path.is_empty() {
            self.settings.push(key.name);
        }
        let Some(entry) = self.remove(key.name)?.pop() else { return Ok(None) };
        self.taken.push((*key, entry.item));
        convert(entry.item).map(Some).map_err(|cause| self.refuse_key(entry, &cause))
    }

    pub fn require<T>(
        &mut self,
        key: &Key,
        convert: impl FnOnce(&Item) -> Result<T, String>,
    ) -> Result<T, ConfigError> {
        self.take(key, convert)?.ok_or_else(|| self.needs(&format!("`{}`", key.name)))
    }

    /// Adds `key` to the allowed keys that the error about an unknown key lists.
    pub fn offer(&mut self, key: &Key) {
        self.asked.push(key.name);
    }

    /// Lets `key` stand without reading it.
    pub fn pass_over(&mut self, key: &Key) {
        self.unread.retain(|entry| !entry.is_named(key.name));
    }

    /// The keys taken so far, each in its normal form.
    pub fn taken(&self, home: &Path) -> serde_json::Map<String, serde_json::Value> {
        let entry = |&(key, item): &(Key, &Item)| {
            (key.name.to_owned(), values::normal_form(key.takes, item, home))
        };
        self.taken.iter().map(entry).collect()
    }

    /// The table under `name`. A missing one reads as empty.
    pub fn table(&mut self, name: &'static str) -> Result<Self, ConfigError> {
        let entries = self.remove(name)?;
        self.child(name, &entries)
    }

    /// Every entry as a table, with its name as written, in the order of first mention.
    pub fn tables(self) -> Result<Vec<(&'a str, Self)>, ConfigError> {
        let mut by_name: BTreeMap<&str, Vec<Entry<'a>>> = BTreeMap::new();
        for &entry in &self.unread {
            by_name.entry(entry.key.get()).or_default().push(entry);
        }
        let names = self.unread.iter().map(|entry| entry.key.get());
        let merged = names.filter_map(|name| by_name.remove_entry(name));
        merged.map(|(name, entries)| Ok((name, self.child(name, &entries)?))).collect()
    }

    pub fn headers(&self) -> &[Range<usize>] {
        &self.headers
    }

    pub fn span_of(&self, name: &str) -> Option<Range<usize>> {
        self.unread.iter().rfind(|entry| entry.is_named(name))?.span()
    }

    /// An error about the table. It points at the last file that has keys for it.
    pub fn refuse(&self, cause: &str) -> ConfigError {
        ConfigError::new(self.headers.last().cloned(), format!("[{}] {cause}", self.path))
    }

    /// An error about a missing key. It points at the first file, which defines the table.
    pub fn needs(&self, what: &str) -> ConfigError {
        let cause = format!("[{}] needs {what}", self.path);
        ConfigError {
            is_missing_key: true,
            ..ConfigError::new(self.headers.first().cloned(), cause)
        }
    }

    /// Refuses any key that nobody asked for.
    pub fn finish(&self) -> Result<(), ConfigError> {
        let Some(entry) = self.unread.first() else { return Ok(()) };
        if let Some(name) = self.settings.iter().find(|name| entry.is_named(name)) {
            let cause = format!(
                "`{name}` does not belong in [{}]: move it to the top of the file, above the \
                 first line in brackets",
                self.path
            );
            return Err(ConfigError::new(entry.span(), cause));
        }
        let place =
            if self.path.is_empty() { String::new() } else { format!(" in [{}]", self.path) };
        let cause = format!(
            "unknown key `{}`{place}: the keys allowed here are {}{}",
            entry.key.get(),
            self.asked.join(", "),
            names::suggestion(entry.key.get(), &self.asked)
        );
        Err(ConfigError::new(entry.span(), cause))
    }

    /// One entry for each file that has the key.
    fn remove(&mut self, name: &'static str) -> Result<Vec<Entry<'a>>, ConfigError> {
        self.asked.push(name);
        let found: Vec<_> = self.unread.extract_if(.., |entry| entry.is_named(name)).collect();
        match found.windows(2).find(|pair| pair[0].offset == pair[1].offset) {
            Some(twins) => Err(self.refuse_key(twins[1], "is given twice, spelt in two ways")),
            None => Ok(found),
        }
    }

    fn child(&self, name: &str, entries: &[Entry<'a>]) -> Result<Self, ConfigError> {
        let mut child =
            Self { path: self.path_to(name), settings: self.settings.clone(), ..Self::default() };
        for &entry in entries {
            let not_a_table =
                || self.refuse_key(entry, &format!("must be a table, written [{}]", child.path));
            let table = entry.item.as_table_like().ok_or_else(not_a_table)?;
            child.headers.extend(entry.span());
            child.unread.extend(Entry::all_of(table, entry.offset));
        }
        Ok(child)
    }

    fn path_to(&self, name: &str) -> String {
        format!("{}.{name}", self.path).trim_start_matches('.').to_owned()
    }

    fn refuse_key(&self, entry: Entry<'_>, cause: &str) -> ConfigError {
        ConfigError::new(entry.span(), format!("`{}` {cause}", self.path_to(entry.key.get())))
    }
}
