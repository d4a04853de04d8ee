//! Reads one TOML table key by key. Unlike a derived reader it ignores the case of keys, gives
//! every fault a line, and never quotes a command, which may hold a token.

use std::ops::Range;
use std::path::Path;

use toml_edit::{Item, Key as WrittenKey, TableLike};

use super::key::Key;
use super::normal;

/// Why a config is refused, and the byte at which to look.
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

pub struct Section<'a> {
    /// The dotted path, empty at the top.
    path: String,
    pub span: Option<Range<usize>>,
    unread: Vec<(&'a WrittenKey, &'a Item)>,
    asked: Vec<&'static str>,
    taken: Vec<(Key, &'a Item)>,
}

impl<'a> Section<'a> {
    pub fn top(table: &'a dyn TableLike) -> Self {
        let unread = table.iter().filter_map(|(name, _)| table.get_key_value(name)).collect();
        Self { path: String::new(), span: None, unread, asked: Vec::new(), taken: Vec::new() }
    }

    /// The value of `key`, if it is there, as `convert` reads it.
    pub fn take<T>(
        &mut self,
        key: &Key,
        convert: impl FnOnce(&Item) -> Result<T, String>,
    ) -> Result<Option<T>, ConfigError> {
        let Some((written, item)) = self.remove(key.name)? else { return Ok(None) };
        self.taken.push((*key, item));
        convert(item).map(Some).map_err(|cause| self.refuse_key(written, &cause))
    }

    pub fn require<T>(
        &mut self,
        key: &Key,
        convert: impl FnOnce(&Item) -> Result<T, String>,
    ) -> Result<T, ConfigError> {
        self.take(key, convert)?.ok_or_else(|| self.needs(&format!("`{}`", key.name)))
    }

    /// Names `key` among those that an unknown one might have meant.
    pub fn offer(&mut self, key: &Key) {
        self.asked.push(key.name);
    }

    /// The keys taken so far, apart from their spelling.
    pub fn taken(&self, home: &Path) -> serde_json::Map<String, serde_json::Value> {
        let entry = |&(key, item): &(Key, &Item)| {
            (key.name.to_owned(), normal::form(key.takes, item, home))
        };
        self.taken.iter().map(entry).collect()
    }

    /// The table under `name`. A missing one reads as empty.
    pub fn table(&mut self, name: &'static str) -> Result<Self, ConfigError> {
        match self.remove(name)? {
            Some((key, item)) => self.child(key, item),
            None => Ok(Self {
                path: name.to_owned(),
                span: None,
                unread: Vec::new(),
                asked: Vec::new(),
                taken: Vec::new(),
            }),
        }
    }

    /// Every entry as a table, with its name as written.
    pub fn tables(self) -> Result<Vec<(&'a str, Self)>, ConfigError> {
        self.unread.iter().map(|&(key, item)| Ok((key.get(), self.child(key, item)?))).collect()
    }

    pub fn span_of(&self, name: &str) -> Option<Range<usize>> {
        self.position(name).and_then(|index| self.unread[index].0.span())
    }

    pub fn refuse(&self, cause: &str) -> ConfigError {
        ConfigError::new(self.span.clone(), format!("[{}] {cause}", self.path))
    }

    pub fn needs(&self, what: &str) -> ConfigError {
        ConfigError { is_missing_key: true, ..self.refuse(&format!("needs {what}")) }
    }

    /// Refuses any key that nobody asked for.
    pub fn finish(&self) -> Result<(), ConfigError> {
        let Some((key, _)) = self.unread.first() else { return Ok(()) };
        let place =
            if self.path.is_empty() { String::new() } else { format!(" in [{}]", self.path) };
        let cause = format!(
            "unknown key `{}`{place}; the keys here are {}",
            key.get(),
            self.asked.join(", ")
        );
        Err(ConfigError::new(key.span(), cause))
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.unread
            .iter()
            .position(|(key, _)| key.get().replace('-', "_").eq_ignore_ascii_case(name))
    }

    fn remove(
        &mut self,
        name: &'static str,
    ) -> Result<Option<(&'a WrittenKey, &'a Item)>, ConfigError> {
        self.asked.push(name);
        let found = self.position(name).map(|index| self.unread.remove(index));
        match self.position(name) {
            Some(twin) => {
                Err(self.refuse_key(self.unread[twin].0, "is given twice, spelt in two ways"))
            }
            None => Ok(found),
        }
    }

    fn child(&self, key: &'a WrittenKey, item: &'a Item) -> Result<Self, ConfigError> {
        let path = self.path_to(key);
        let not_a_table = || self.refuse_key(key, &format!("must be a table, written [{path}]"));
        let table = item.as_table_like().ok_or_else(not_a_table)?;
        Ok(Self { path, span: key.span(), ..Self::top(table) })
    }

    fn path_to(&self, key: &WrittenKey) -> String {
        format!("{}.{}", self.path, key.get()).trim_start_matches('.').to_owned()
    }

    fn refuse_key(&self, key: &WrittenKey, cause: &str) -> ConfigError {
        ConfigError::new(key.span(), format!("`{}` {cause}", self.path_to(key)))
    }
}
