//! JSON with a verdict in it.

mod fields;
mod scan;

use std::collections::BTreeMap;

use serde_json::Value;

use super::ending::Ending;
use super::output::{QUOTE_LIMIT, quote_from};
use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::verdict::{Part, Reading, Verdict};
use crate::base::{redact, text};

/// More failed items than this would not fit in the reasons.
const ITEMS_LIMIT: usize = 200;

pub const VERDICT: Key = Key::new(
    "verdict",
    Takes::Text("POINTER"),
    "The JSON field that holds the verdict or the number, such as /status",
);
pub const OK: Key = Key::new("ok", Takes::Values("VALUE"), "The values of that field that mean OK");
pub const REASONS: Key = Key::new(
    "reasons",
    Takes::Text("POINTER"),
    "The JSON field that holds the reasons, such as /message",
);
pub const EACH: Key =
    Key::new("each", Takes::Switch, "Judge every object or item in the JSON, not only the last");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JsonRules {
    verdict: Option<String>,
    ok: Option<Vec<Value>>,
    reasons: Option<String>,
    each: bool,
}

impl JsonRules {
    pub fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            verdict: section.take(&VERDICT, values::pointer)?,
            ok: section.take(&OK, values::json_values)?,
            reasons: section.take(&REASONS, values::pointer)?,
            each: section.take(&EACH, values::boolean)?.unwrap_or(false),
        })
    }
}

pub(super) fn read(bytes: &[u8], ending: &Ending, rules: &JsonRules) -> Reading {
    if rules.each {
        return read_each(&scan::clean(bytes), ending, rules);
    }
    let document = last_document(bytes, ending, rules.verdict.as_deref());
    match document.or_else(|cause| bare_word(bytes).ok_or(cause)) {
        Ok(document) => judge(&document, ending, rules),
        Err(cause) => ending.unreadable(&cause),
    }
}

/// ASP.NET's default reply, which is no JSON.
fn bare_word(bytes: &[u8]) -> Option<Value> {
    let word = scan::clean(bytes);
    let is_known =
        ["Healthy", "Degraded", "Unhealthy"].iter().any(|it| it.eq_ignore_ascii_case(&word));
    is_known.then(|| serde_json::json!({ "status": word }))
}

/// The last object, or list if `pointer` starts with an index. One that is broken is not passed
/// over, or an earlier object would give the verdict in its place.
pub(super) fn last_document(
    bytes: &[u8],
    ending: &Ending,
    pointer: Option<&str>,
) -> Result<Value, String> {
    let text = scan::clean(bytes);
    let first_step = pointer.and_then(|pointer| pointer.split('/').nth(1));
    let takes_list = first_step.is_some_and(|step| step.parse::<usize>().is_ok());
    let counts = |document: &Result<Value, String>| match document {
        Ok(Value::Array(_)) => takes_list,
        _ => true,
    };
    match scan::documents(&text).rfind(counts) {
        Some(document) => document.map_err(|fault| not_json(ending, &fault)),
        None if scan::documents(&text).next().is_some() => {
            Err("its JSON is a list: set each = true, or a `verdict` such as \"/0/status\"".into())
        }
        None => Err(no_json(&text, ending)),
    }
}

fn read_each(text: &str, ending: &Ending, rules: &JsonRules) -> Reading {
    let mut documents = scan::documents(text).peekable();
    if documents.peek().is_none() {
        return ending.unreadable(&no_json(text, ending));
    }
    let mut count = 0;
    let mut failed = Failed::default();
    for document in documents {
        let document = document.unwrap_or_else(|fault| {
            failed.add(Verdict::Unparseable, None, not_json(ending, &fault));
            Value::Array(Vec::new())
        });
        for item in fields::items(&document) {
            count += 1;
            // An item that says OK is not to blame for a bad ending.
            let Reading { verdict, reasons, .. } = judge(item, &Ending::new(true, ""), rules);
            if verdict.is_bad() {
                let name = fields::name(item);
                let label = name.clone().unwrap_or_else(|| format!("item {count}"));
                failed.add(verdict, name, format!("{label}: {reasons}"));
            }
        }
    }
    failed.reading().unwrap_or_else(|| none_failed(count, ending))
}

/// For each verdict, the names and reasons of the first items that had it.
#[derive(Default)]
struct Failed(BTreeMap<Verdict, Vec<(Option<String>, String)>>);

impl Failed {
    fn add(&mut self, verdict: Verdict, name: Option<String>, reason: String) {
        let items = self.0.entry(verdict).or_default();
        if items.len() < ITEMS_LIMIT {
            items.push((name, reason));
        }
    }

    fn reading(&self) -> Option<Reading> {
        let worst_first = || self.0.iter().rev();
        let reasons = worst_first().flat_map(|(_, items)| items).map(|(_, reason)| reason);
        let parts = worst_first().flat_map(|(&verdict, items)| {
            let part = move |(name, reason): &(Option<String>, String)| {
                Some((name.clone()?, Part::new(verdict, reason)))
            };
            items.iter().filter_map(part)
        });
        Some(Reading {
            parts: parts.collect(),
            ..Reading::with_reasons(*self.0.keys().last()?, reasons)
        })
    }
}

fn none_failed(count: usize, ending: &Ending) -> Reading {
    let all_ok = format!("{} said OK", text::count(count, "item"));
    match count {
        0 => ending.unreadable(&format!("its JSON has no items ({})", ending.words)),
        _ if ending.is_good => Reading::new(Verdict::Ok, all_ok),
        _ => ending.unreadable(&format!("{all_ok} but it ended with {}", ending.words)),
    }
}

fn no_json(text: &str, ending: &Ending) -> String {
    match text.lines().last() {
        Some(line) => not_json(ending, &quote_from(text, line, ending)),
        None => format!("its output is empty ({})", ending.words),
    }
}

fn not_json(ending: &Ending, detail: &str) -> String {
    format!("its output is not JSON ({}): {detail}", ending.words)
}

fn judge(document: &Value, ending: &Ending, rules: &JsonRules) -> Reading {
    let (verdict, remark) = verdict_in(document, ending, rules);
    let mut reasons = match &rules.reasons {
        Some(pointer) => document.pointer(pointer).map(fields::texts).unwrap_or_default(),
        None => fields::reasons(document),
    };
    let is_explained = rules.reasons.is_some() && !reasons.is_empty();
    let failed =
        if verdict.is_bad() && !is_explained { fields::failed_parts(document) } else { Vec::new() };
    reasons.extend(failed.iter().map(|part| part.reason.clone()));
    // The overall verdict may be milder than that of a failed part.
    let parts = failed
        .into_iter()
        .take(ITEMS_LIMIT)
        .map(|part| (part.name, Part::new(part.verdict.min(verdict), &part.reason)));
    let is_unexplained = verdict.is_bad() && reasons.is_empty();
    reasons.extend(is_unexplained.then(|| fields::cause(document)).flatten());
    // Our remark explains an UNPARSEABLE. Otherwise it only stands in for the check's own words.
    let remark = remark.filter(|_| verdict == Verdict::Unparseable || is_unexplained);
    Reading {
        parts: parts.collect(),
        ..Reading::with_reasons(verdict, remark.into_iter().chain(reasons))
    }
}

fn verdict_in(document: &Value, ending: &Ending, rules: &JsonRules) -> (Verdict, Option<String>) {
    let found = match &rules.verdict {
        Some(pointer) => document.pointer(pointer).map(|value| (pointer.as_str(), value)),
        None => fields::verdict(document),
    };
    let Some((field, value)) = found else {
        let place = rules.verdict.as_deref().unwrap_or("`verdict` or `status`");
        return (Verdict::Unparseable, Some(format!("its JSON has no {place}")));
    };
    let quoted = redact::quote(&value.to_string(), QUOTE_LIMIT);
    let speaks_for_itself = rules.verdict.is_none() && value.is_string();
    let said = if speaks_for_itself {
        format!("it said {quoted}")
    } else {
        format!("{field} is {quoted}")
    };
    let verdict = match &rules.ok {
        Some(good) if good.iter().any(|good| same(good, value)) => Some(Verdict::Ok),
        Some(_) => Some(Verdict::Down),
        None => value.as_str().and_then(fields::verdict_of_word),
    };
    match verdict {
        None => (Verdict::Unparseable, Some(format!("unknown verdict {quoted} in {field}"))),
        Some(Verdict::Ok) if !ending.is_good => {
            (Verdict::Unparseable, Some(format!("{said} but ended with {}", ending.words)))
        }
        Some(Verdict::Ok) => (Verdict::Ok, None),
        Some(bad) => (bad, Some(said)),
    }
}

fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a.trim().eq_ignore_ascii_case(b.trim()),
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => a == b,
    }
}

#[cfg(test)]
mod tests;
