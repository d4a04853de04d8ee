//! Finds the secrets in a check's keys, so that the keys and its output can be shown.

use std::cmp::Reverse;

use regex_lite::{Captures, Regex};
use serde_json::{Map, Value};

const HIDDEN: &str = "[hidden]";
/// To hide anything shorter wherever it occurs would shred the text.
const SHORTEST_SECRET: usize = 4;
/// A shorter word of a secret is a plain one, such as `Bearer` or `true`.
const SHORTEST_PIECE: usize = 8;
const OPERATORS: [char; 6] = [';', '&', '|', ')', '<', '>'];
/// In each, the first group leads up to a secret, and the second is the secret.
const SHAPES: [&str; 7] = [
    // A URL's login, and its query.
    r"(://)([^/\s]+)@",
    r#"(://[^\s?'"]*\?)([^\s'"]+)"#,
    // A header, with or without quotes around it.
    r#"((?:\s-[a-zA-Z]*H|--header)[ =]*['"][\w-]+:\s*)([^'"]+)"#,
    r"((?:\s-[a-zA-Z]*H|--header)[ =]*[\w-]+:)(\S+)",
    r#"((?i)\b(?:bearer|basic) +)([^\s'"]+)"#,
    r#"((?:\s-u|--user)[ =]*['"]?[^\s:'"]*:)([^\s'"]+)"#,
    // A flag, a variable or a field whose name gives it away.
    r#"((?i)(?:\s--?[\w-]*SECRET[ =]|SECRET\\?"?[=:]) *)("[^"]*"|'[^']*'|[^\s'"]+)"#,
];
const SECRET_NAME: &str = "(?:token|secret|password|passwd|passphrase|pass|pwd|key)";

pub struct Redaction {
    /// For a person to read: a command is one line, and no secret is left.
    pub keys: Map<String, Value>,
    secrets: Vec<String>,
    shapes: Vec<Regex>,
}

impl Redaction {
    pub fn of(keys: &Map<String, Value>) -> Self {
        let shape = |shape: &str| Regex::new(&shape.replace("SECRET", SECRET_NAME));
        let shapes = SHAPES.map(|it| shape(it).expect("the patterns are fixed")).into();
        let mut this = Self { keys: Map::new(), secrets: Vec::new(), shapes };
        for (name, value) in keys {
            let shown = match (name.as_str(), value) {
                ("headers", _) => this.headers(value),
                ("http", Value::String(url)) => this.text(&url.trim().replace(' ', "%20")).into(),
                ("command" | "process", Value::Array(words)) => this.text(&line_of(words)).into(),
                _ => this.value(value),
            };
            this.keys.insert(name.clone(), shown);
        }
        this.secrets.sort_by_key(|secret| Reverse(secret.len()));
        this
    }

    /// For words that may echo the keys.
    pub fn hide(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    /// For lines of a config, which may be one that does not load, and so has no keys to go by.
    pub fn hide_in_config(mut self, lines: &str) -> String {
        let headers = Regex::new(r"(?im)^(\s*headers\b[^=]*=\s*)(\[[^\]]*\]|\{[^}]*\}|.*)");
        let lines = self.hide(lines);
        if !self.keys.is_empty() {
            return lines;
        }
        let headers = headers.expect("the pattern is fixed");
        self.text(&headers.replace_all(&lines, format!("${{1}}{HIDDEN}")))
    }

    fn value(&mut self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(values) => values.iter().map(|value| self.value(value)).collect(),
            other => other.clone(),
        }
    }

    /// From a list of lines, or of one table.
    fn headers(&mut self, headers: &Value) -> Value {
        let mut pairs: Vec<(&str, &str)> = Vec::new();
        for entry in headers.as_array().into_iter().flatten() {
            pairs.extend(entry.as_str().and_then(|line| line.split_once(':')));
            for (name, value) in entry.as_object().into_iter().flatten() {
                pairs.push((name, value.as_str().unwrap_or_default()));
            }
        }
        pairs.iter().for_each(|(_, value)| self.remember(value));
        pairs.iter().map(|(name, _)| format!("{name}: {HIDDEN}")).collect()
    }

    fn text(&mut self, text: &str) -> String {
        let (mut text, mut found) = (text.to_owned(), Vec::new());
        for shape in &self.shapes {
            let hide = |parts: &Captures<'_>| {
                found.push(parts[2].to_owned());
                let after = &parts[0][parts[1].len() + parts[2].len()..];
                format!("{}{HIDDEN}{after}", &parts[1])
            };
            text = shape.replace_all(&text, hide).into_owned();
        }
        found.iter().filter(|it| !it.contains(HIDDEN)).for_each(|secret| self.remember(secret));
        text
    }

    fn remember(&mut self, secret: &str) {
        // In a shell line, an operator may stand right after it.
        let secret = secret.trim().trim_end_matches(OPERATORS).trim_matches(['"', '\'']);
        let pieces = secret.split([' ', ':', '=']).flat_map(|piece| piece.split(OPERATORS));
        let pieces = pieces.filter(|it| it.len() >= SHORTEST_PIECE);
        let whole = Some(secret).filter(|it| it.len() >= SHORTEST_SECRET);
        self.secrets.extend(whole.into_iter().chain(pieces).map(str::to_owned));
    }
}

/// Quotes only around words with a space, which keeps the shapes of secrets whole.
fn line_of(words: &[Value]) -> String {
    let quoted = words.iter().filter_map(Value::as_str).map(|word| match word {
        _ if !word.is_empty() && !word.contains(char::is_whitespace) => word.to_owned(),
        _ if word.contains('\'') => format!("\"{word}\""),
        _ => format!("'{word}'"),
    });
    quoted.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_hidden_in_the_keys_and_where_it_is_echoed() {
        let cases = [
            json!({ "http": "https://me:s3cr3t-word@a.test/up" }),
            json!({ "http": "https://a.test/up?as=a b&k=s3cr3t-word" }),
            json!({ "headers": ["X-Any: s3cr3t-word"] }),
            json!({ "headers": [{ "Authorization": "Bearer s3cr3t-word" }] }),
            json!({ "command": ["curl", "-H", "X-Any: s3cr3t-word", "a.test"] }),
            json!({ "command": "curl -fsSH X-Any:s3cr3t-word a.test" }),
            json!({ "command": "curl -u me:s3cr3t-word a.test" }),
            json!({ "command": ["psql", "postgres://me:s3cr3t-word@db/app"] }),
            json!({ "command": "API_TOKEN='a s3cr3t-word' probe" }),
            json!({ "command": "TOKEN=s3cr3t-word; probe" }),
            json!({ "command": "(probe --token s3cr3t-word|tail)" }),
            json!({ "command": ["probe", "--password", "s3cr3t-word"] }),
            json!({ "command": ["curl", "-d", "{\"token\": \"s3cr3t-word\"}"] }),
            json!({ "process": ["srv", "--api-key=s3cr3t-word"] }),
        ];
        for keys in cases {
            let redaction = Redaction::of(keys.as_object().unwrap());
            let shown = json!(redaction.keys).to_string();
            assert!(shown.contains(HIDDEN) && !shown.contains("s3cr3t"), "{shown}");
            assert!(!redaction.hide("refused s3cr3t-word").contains("s3cr3t"), "{keys}");
        }
    }

    #[test]
    fn what_is_no_secret_stays() {
        let keys = json!({
            "command": "restic --password-file /etc/pw check && systemctl --user is-active a",
            "http": "https://a.test/up",
            "token_file": "/home/me/token",
            "status": [200],
        });
        assert_eq!(json!(Redaction::of(keys.as_object().unwrap()).keys), keys);
    }
}
