//! A JSON object with a verdict in it.

use serde_json::Value;

use super::ending::Ending;
use crate::keys::{ConfigError, Key, Section, Takes, values};
use crate::text;
use crate::verdict::{Reading, Verdict};

const VERDICT_KEYS: [&str; 2] = ["verdict", "status"];
const REASON_KEYS: [&str; 3] = ["reasons", "output", "notes"];
const QUOTE_LIMIT: usize = 120;

pub const VERDICT: Key =
    Key::new("verdict", Takes::Text("POINTER"), "Where in the JSON the verdict is");
pub const OK: Key =
    Key::new("ok", Takes::Values("VALUE"), "The values of the verdict that mean OK");
pub const REASONS: Key =
    Key::new("reasons", Takes::Text("POINTER"), "Where in the JSON the reasons are");

#[derive(Clone, Debug, Default)]
pub struct JsonRules {
    verdict: Option<String>,
    ok: Option<Vec<Value>>,
    reasons: Option<String>,
}

impl JsonRules {
    pub fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            verdict: section.take(&VERDICT, values::pointer)?,
            ok: section.take(&OK, values::json_scalars)?,
            reasons: section.take(&REASONS, values::pointer)?,
        })
    }
}

pub(super) fn read(bytes: &[u8], ending: &Ending, rules: &JsonRules) -> Reading {
    // Raw control characters, a NUL or a colour code say, would make good JSON invalid.
    let lines: Vec<String> = text::decode(bytes)
        .split(['\n', '\r'])
        .map(text::one_line)
        .filter(|line| !line.is_empty())
        .collect();
    let cleaned = lines.join("\n");
    let Some(object) = last_object(&cleaned) else {
        let cause = why_not_json(&cleaned, &ending.words);
        return Reading::with_reasons(Verdict::Unparseable, [&cause, &ending.complaint]);
    };
    let reasons =
        field(&object, rules.reasons.as_deref(), &REASON_KEYS).map(texts).unwrap_or_default();
    let (verdict, remark) = judge(&object, rules, ending);
    // Our remark explains an UNPARSEABLE. Otherwise it only stands in for the check's own words.
    let remark = remark.filter(|_| verdict == Verdict::Unparseable || reasons.is_empty());
    Reading::with_reasons(verdict, remark.into_iter().chain(reasons))
}

fn why_not_json(output: &str, ending: &str) -> String {
    let Some(last_line) = output.lines().last() else {
        return format!("its output is empty ({ending})");
    };
    let syntax = serde_json::from_str::<Value>(output).err().filter(|_| output.starts_with('{'));
    let detail =
        syntax.map_or_else(|| text::cut(last_line, QUOTE_LIMIT), |error| error.to_string());
    format!("its output is not JSON ({ending}): {detail}")
}

fn judge(object: &Value, rules: &JsonRules, ending: &Ending) -> (Verdict, Option<String>) {
    let place = rules.verdict.as_deref().unwrap_or("`verdict` or `status`");
    let Some(value) = field(object, rules.verdict.as_deref(), &VERDICT_KEYS) else {
        return (Verdict::Unparseable, Some(format!("its JSON has no {place}")));
    };
    let quoted = text::cut(&value.to_string(), QUOTE_LIMIT);
    let verdict = match &rules.ok {
        Some(good) if good.iter().any(|good| same(good, value)) => Some(Verdict::Ok),
        Some(_) => Some(Verdict::Down),
        None => value.as_str().and_then(from_word),
    };
    match verdict {
        None => (Verdict::Unparseable, Some(format!("unknown verdict {quoted}"))),
        Some(Verdict::Ok) if !ending.is_good => (
            Verdict::Unparseable,
            Some(format!("it said {quoted} but ended with {}", ending.words)),
        ),
        Some(Verdict::Ok) => (Verdict::Ok, None),
        Some(bad) => (bad, Some(format!("it said {quoted}"))),
    }
}

fn from_word(word: &str) -> Option<Verdict> {
    match word.trim().to_lowercase().as_str() {
        "ok" | "pass" | "up" | "healthy" => Some(Verdict::Ok),
        "degraded" | "warn" | "warning" => Some(Verdict::Degraded),
        "down" | "fail" | "error" | "critical" | "unhealthy" | "wedged" | "stale"
        | "unparseable" => Some(Verdict::Down),
        _ => None,
    }
}

fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a.trim().eq_ignore_ascii_case(b.trim()),
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

/// What `pointer` points at, or else the first of `keys` that has a value, in any letter case.
fn field<'a>(object: &'a Value, pointer: Option<&str>, keys: &[&str]) -> Option<&'a Value> {
    if let Some(pointer) = pointer {
        return object.pointer(pointer);
    }
    let any_case = |key: &str| {
        object
            .as_object()?
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| value)
    };
    keys.iter()
        .find_map(|key| object.get(key).or_else(|| any_case(key)).filter(|value| !value.is_null()))
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        other => vec![other.to_string()],
    }
}

/// The last object that has its lines to itself. A value is stepped over whole, so that an
/// object nested in another, or in one that was cut short, cannot pass for the verdict.
fn last_object(mut rest: &str) -> Option<Value> {
    let mut last = None;
    while !rest.is_empty() {
        let mut lines_read = 1;
        if rest.starts_with(['{', '[']) {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            match values.next()? {
                Ok(value) => {
                    rest = &rest[values.byte_offset()..];
                    if value.is_object() && (rest.is_empty() || rest.starts_with('\n')) {
                        last = Some(value);
                    }
                }
                Err(error) if error.is_eof() => return None,
                Err(error) => lines_read = error.line().saturating_sub(1).max(1),
            }
        }
        rest = rest.splitn(lines_read + 1, '\n').nth(lines_read).unwrap_or("");
    }
    last
}

#[cfg(test)]
mod tests;
