//! The keys of an `http` check. No error quotes a value, which may be a secret.

use toml_edit::Item;

use crate::base::keys::{Key, Takes, values};
use crate::sys::net::header::{HeaderName, HeaderValue};
use crate::sys::net::{Headers, StatusCode};

pub const HTTP: Key =
    Key::new("http", Takes::Text("URL"), "Watch a web page or an API at this URL");
pub const STATUS: Key =
    Key::new("status", Takes::Values("CODE"), "The HTTP statuses that count as OK")
        .by_default("any 2xx");
pub const CONTAINS: Key =
    Key::new("contains", Takes::Text("TEXT"), "DOWN if the body lacks this text");
pub const HEADERS: Key = Key::new(
    "headers",
    Takes::Texts("HEADER"),
    "Send these headers, each written as \"Name: value\"",
)
.with_flag_alias("header");
pub const TOKEN_FILE: Key =
    Key::new("token_file", Takes::Path, "Send the line in this file as a bearer token");
pub const MIN_LEFT: Key = Key::new(
    "min_left",
    Takes::Duration,
    "DEGRADED if the site's certificate expires within this time",
);

pub fn statuses(item: &Item) -> Result<Vec<StatusCode>, String> {
    let status = |value: &serde_json::Value| {
        let number = value.as_u64().and_then(|number| u16::try_from(number).ok());
        StatusCode::from_u16(number.filter(|&number| number >= 200)?).ok()
    };
    let all = values::json_values(item).ok().and_then(|all| all.iter().map(status).collect());
    all.ok_or("must list statuses without quotes, such as [200, 401]".to_owned())
}

/// A table of names and values, or a list of lines as curl takes them.
pub fn headers(item: &Item) -> Result<Headers, String> {
    let all = match item.as_table_like() {
        Some(table) => table.iter().map(|(name, value)| header(name, value.as_str()?)).collect(),
        None => values::strings(item).ok().and_then(|lines| lines.iter().map(line).collect()),
    };
    all.ok_or("must be like { Name = \"value\" } or [\"Name: value\"], each on one line".to_owned())
}

fn line(line: impl AsRef<str>) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.as_ref().split_once(':')?;
    header(name, value)
}

fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}
