//! Reads one TOML table key by key. Unlike a derived reader it ignores the case of keys, gives
//! every fault a line, and never quotes a command, which may hold a token.

use std::ops::Range;

use toml_edit::{Item, Key, TableLike};

/// Why a config is refused, and the byte at which to look.
#[derive(Debug)]
pub struct ConfigError {
    pub at: usize,
    pub cause: String,
}

impl ConfigError {
    pub fn new(span: Option<Range<usize>>, cause: impl Into<String>) -> Self {
        Self { at: span.map_or(0, |span| span.start), cause: cause.into() }
    }
}

pub struct Section<'a> {
    /// The dotted path, empty at the top.
    path: String,
    pub span: Option<Range<usize>>,
    unread: Vec<(&'a Key, &'a Item)>,
    asked: Vec<&'static str>,
}

impl<'a> Section<'a> {
    pub fn top(table: &'a dyn TableLike) -> Self {
        let unread = table.iter().filter_map(|(name, _)| table.get_key_value(name)).collect();
        Self { path: String::new(), span: None, unread, asked: Vec::new() }
    }

    /// The value of `name`, if it is there, as `convert` reads it.
    pub fn take<T>(
        &mut self,
        name: &'static str,
        convert: impl FnOnce(&Item) -> Result<T, String>,
    ) -> Result<Option<T>, ConfigError> {
        let Some((key, item)) = self.remove(name)? else { return Ok(None) };
        convert(item).map(Some).map_err(|cause| self.refuse_key(key, &cause))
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

    fn remove(&mut self, name: &'static str) -> Result<Option<(&'a Key, &'a Item)>, ConfigError> {
        self.asked.push(name);
        let found = self.position(name).map(|index| self.unread.remove(index));
        match self.position(name) {
            Some(twin) => {
                Err(self.refuse_key(self.unread[twin].0, "is given twice, spelt in two ways"))
            }
            None => Ok(found),
        }
    }

    fn child(&self, key: &'a Key, item: &'a Item) -> Result<Self, ConfigError> {
        let path = self.path_to(key);
        let not_a_table = || self.refuse_key(key, &format!("must be a table, written [{path}]"));
        let table = item.as_table_like().ok_or_else(not_a_table)?;
        Ok(Self { path, span: key.span(), ..Self::top(table) })
    }

    fn path_to(&self, key: &Key) -> String {
        format!("{}.{}", self.path, key.get()).trim_start_matches('.').to_owned()
    }

    fn refuse_key(&self, key: &Key, cause: &str) -> ConfigError {
        ConfigError::new(key.span(), format!("`{}` {cause}", self.path_to(key)))
    }
}
