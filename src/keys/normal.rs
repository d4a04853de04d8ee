//! A value apart from its spelling, by which an edit is told from a rewording.

use std::path::Path;

use serde_json::Value as Json;
use toml_edit::{Item, Value};

use super::key::Takes;
use super::values;

pub(super) fn form(takes: Takes, item: &Item, home: &Path) -> Json {
    let Ok(value) = item.clone().into_value() else { return Json::Null };
    let normal = of_value(takes, &value, home);
    if takes.is_list() && !normal.is_array() { Json::Array(vec![normal]) } else { normal }
}

fn of_value(takes: Takes, value: &Value, home: &Path) -> Json {
    let inner = |value| of_value(takes, value, home);
    match value {
        Value::String(text) => of_text(takes, text.value(), home).into(),
        Value::Integer(number) => (*number.value()).into(),
        Value::Float(number) => (*number.value()).into(),
        Value::Boolean(truth) => (*truth.value()).into(),
        Value::Datetime(time) => time.value().to_string().into(),
        Value::Array(list) => list.iter().map(inner).collect(),
        Value::InlineTable(table) => table.iter().map(|(key, value)| (key, inner(value))).collect(),
    }
}

fn of_text(takes: Takes, text: &str, home: &Path) -> String {
    match takes {
        Takes::Choice(_) => text.trim().to_lowercase(),
        Takes::Path | Takes::Paths | Takes::PathOrAll => {
            values::resolve(text, home).display().to_string()
        }
        Takes::Duration => match values::parse_duration(text) {
            Ok(length) => humantime::format_duration(length).to_string(),
            Err(_) => text.trim().to_lowercase(),
        },
        _ => text.to_owned(),
    }
}
