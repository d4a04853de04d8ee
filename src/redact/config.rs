//! The secrets in a config's keys.
//!
//! Every text is searched as a command line would be, so a new key needs no entry here unless its
//! value is a secret as a whole.

use serde_json::{Map, Value};
use toml_edit::{Item, TableLike};

use super::guess::{self, Name};
use super::secrets::{Secrets, is_plain_word};
use super::{HIDDEN, Origin, hide, shapes, urls};

/// Of a name such as `ntfy-token`. A longer one with no folder and no extension may be a
/// passphrase.
const LONGEST_BARE_FILE_NAME: usize = 12;

impl Secrets {
    /// Those in a whole config, which need not be valid.
    pub fn in_config(table: &dyn TableLike) -> Self {
        let mut secrets = Self::default();
        secrets.add_from_table(table);
        secrets
    }

    /// Those in the keys of one table under `group`, which is `checks` or `notify`.
    pub fn in_table_of(group: &str, keys: &dyn TableLike) -> Self {
        let mut secrets = Self::in_config(keys);
        let is_hook =
            |(key, _): &(&str, _)| group == "notify" && key.eq_ignore_ascii_case("command");
        // A URL that a hook posts to is as secret as a push's.
        for word in keys.iter().filter(is_hook).flat_map(|(_, command)| texts_of(command)) {
            secrets.add_push_urls(word);
        }
        secrets
    }

    /// Those in a push's URL. Whoever knows its host and path can post to it.
    pub fn in_push_url(url: &str) -> Self {
        let mut secrets = Self::default();
        secrets.add_from_text(url);
        secrets.add_push_urls(url);
        secrets
    }

    fn add_push_urls(&mut self, text: &str) {
        for parts in urls::find(text) {
            let segments: Vec<_> = parts.segments(text).map(|place| &text[place]).collect();
            if segments.iter().any(|segment| !segment.is_empty()) {
                self.add(&text[parts.host_and_path]);
            }
            // A short topic, such as `backups`, is a word that other text needs.
            segments.into_iter().filter(|it| it.len() >= 12).for_each(|it| self.add(it));
        }
    }

    fn add_from_table(&mut self, table: &dyn TableLike) {
        for (key, item) in table.iter() {
            let key = key.to_lowercase().replace('-', "_");
            match (key.as_str(), item.as_table_like()) {
                // Their keys are names of the user's choice, which may well be `headers`.
                ("checks" | "notify", Some(group)) => {
                    for table in group.iter().filter_map(|(_, item)| item.as_table_like()) {
                        self.extend(Self::in_table_of(&key, table));
                    }
                }
                ("headers", Some(headers)) => {
                    for (name, value) in headers.iter() {
                        self.add_header(name, value.as_str().unwrap_or_default());
                    }
                }
                (_, Some(table)) => self.add_from_table(table),
                (key, None) => self.add_from_key(key, item),
            }
        }
    }

    fn add_from_key(&mut self, key: &str, item: &Item) {
        let texts = texts_of(item);
        match key {
            // A note is written to be sent.
            "note" => {}
            "headers" => texts.for_each(|line| {
                let (name, value) = line.split_once(':').unwrap_or(("", line));
                self.add_header(name, value);
            }),
            "url" => texts.for_each(|url| self.extend(Self::in_push_url(url))),
            "http" => texts.for_each(|url| self.add_from_text(&url.trim().replace(' ', "%20"))),
            "token_file" | "url_file" => {
                let secrets = texts.filter(|path| !is_like_a_path(path));
                // An error quotes the path with `~` expanded.
                secrets.for_each(|secret| self.add(secret.trim_start_matches("~/")));
            }
            _ if guess::name(key) == Name::Secret => texts.for_each(|secret| self.add(secret)),
            _ if item.is_array() => self.add_from_words(texts),
            _ => texts.for_each(|text| self.add_from_text(text)),
        }
    }

    fn add_header(&mut self, name: &str, value: &str) {
        let is_named_secret = guess::name(name) != Name::Ordinary
            || name.to_lowercase().trim().ends_with("authorization");
        // The whole, what follows a scheme such as `Bearer`, and each cookie.
        let parts =
            value.split(';').filter_map(|part| part.rsplit([' ', '=']).find(|it| !it.is_empty()));
        for secret in [value.trim()].into_iter().chain(parts) {
            if !shapes::is_plain_header(name) && (is_named_secret || !is_plain_word(secret)) {
                self.add(secret);
            }
        }
    }
}

/// A text, or each text of a list.
fn texts_of(item: &Item) -> impl Iterator<Item = &str> {
    let list = item.as_array().into_iter().flatten().filter_map(toml_edit::Value::as_str);
    item.as_str().into_iter().chain(list)
}

/// Distinguishes a file's name from the secret itself, which people put in its place by mistake.
fn is_like_a_path(text: &str) -> bool {
    let (folder, file_name) = text.rsplit_once('/').unwrap_or(("", text));
    let is_in_words = text.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_./".contains(&byte));
    let says_what_it_holds = ["token", "url", "key"].iter().any(|end| file_name.ends_with(end));
    let is_plain_name = is_in_words
        && (!folder.is_empty()
            || is_plain_word(file_name)
            || says_what_it_holds && file_name.len() <= LONGEST_BARE_FILE_NAME);
    let has_extension = file_name.rsplit_once('.').is_some_and(|(_, end)| is_plain_word(end));
    !text.contains(":/")
        && !guess::is_like_a_token(file_name)
        && (is_plain_name || has_extension || guess::is_harmless(text))
}

/// A check's keys for a person to read: a command is one line, and no secret is left.
pub fn shown_keys(keys: &Map<String, Value>) -> Map<String, Value> {
    let shown = |name: &str, value: &Value| match (name, value) {
        ("headers", _) => shown_headers(value),
        ("http", Value::String(url)) => shown_text(&url.trim().replace(' ', "%20")),
        ("command" | "process", Value::Array(words)) => shown_text(&line_of(words)),
        _ => shown_value(value),
    };
    keys.iter().map(|(name, value)| (name.clone(), shown(name, value))).collect()
}

fn shown_value(value: &Value) -> Value {
    match value {
        Value::String(text) => shown_text(text),
        Value::Array(values) => values.iter().map(shown_value).collect(),
        other => other.clone(),
    }
}

fn shown_text(text: &str) -> Value {
    hide(text, &Secrets::default(), Origin::Config).into()
}

/// From a list of lines, or a list of one table.
fn shown_headers(headers: &Value) -> Value {
    let mut names = Vec::new();
    for entry in headers.as_array().into_iter().flatten() {
        names.extend(entry.as_str().and_then(|line| Some(line.split_once(':')?.0)));
        names.extend(entry.as_object().into_iter().flatten().map(|(name, _)| name.as_str()));
    }
    names.iter().map(|name| format!("{name}: {HIDDEN}")).collect()
}

fn line_of(words: &[Value]) -> String {
    let quoted = words.iter().filter_map(Value::as_str).map(|word| match word {
        _ if !word.is_empty() && !word.contains(char::is_whitespace) => word.to_owned(),
        _ if word.contains('\'') => format!("\"{word}\""),
        _ => format!("'{word}'"),
    });
    quoted.collect::<Vec<_>>().join(" ")
}
