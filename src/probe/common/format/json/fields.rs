//! What the usual fields of a health report say.

use serde_json::Value;

use crate::base::redact;
use crate::base::verdict::Verdict;
use crate::probe::common::format::output::QUOTE_LIMIT;

const VERDICT_KEYS: [&str; 2] = ["verdict", "status"];
const REASON_KEYS: [&str; 3] = ["reasons", "output", "notes"];
/// As the IETF's draft and MicroProfile, Spring Boot, and ASP.NET's two usual writers call them.
const PARTS_KEYS: [&str; 4] = ["checks", "components", "entries", "results"];
const CAUSE_KEYS: [&str; 6] =
    ["description", "exception", "error", "message", "reason", "rootCause"];
/// Where Spring Boot, and MicroProfile and ASP.NET, put what else they know of a part.
const DETAILS_KEYS: [&str; 2] = ["details", "data"];
const NAME_KEYS: [&str; 4] = ["name", "names", "service", "id"];
const NAME_LIMIT: usize = 100;

pub fn verdict_of_word(word: &str) -> Option<Verdict> {
    match word.trim().to_lowercase().as_str() {
        "ok" | "pass" | "passing" | "up" | "healthy" | "green" => Some(Verdict::Ok),
        "degraded" | "warn" | "warning" | "yellow" | "starting" => Some(Verdict::Degraded),
        "down" | "fail" | "error" | "critical" | "unhealthy" | "red" | "out_of_service"
        | "wedged" | "stale" | "unparseable" => Some(Verdict::Down),
        _ => None,
    }
}

/// The name of the field, and its value.
pub fn verdict(object: &Value) -> Option<(&'static str, &Value)> {
    VERDICT_KEYS.into_iter().find_map(|key| Some((key, field(object, key)?)))
}

pub fn reasons(object: &Value) -> Vec<String> {
    first_texts(object, &REASON_KEYS).unwrap_or_default()
}

pub fn name(object: &Value) -> Option<String> {
    first_texts(object, &NAME_KEYS).map(|names| redact::quote(&names[0], NAME_LIMIT))
}

pub struct FailedPart {
    pub name: String,
    pub verdict: Verdict,
    /// Its name and its own words.
    pub reason: String,
}

/// Each part of a report that is not OK.
pub fn failed_parts(report: &Value) -> Vec<FailedPart> {
    let mut failed = Vec::new();
    add_failed_parts(report, "", &mut failed);
    failed
}

fn add_failed_parts(report: &Value, parent: &str, failed: &mut Vec<FailedPart>) {
    for (name, part) in parts(report) {
        let word = verdict(part).map_or(part, |(_, value)| value).as_str();
        let Some(word) = word.filter(|word| is_failure(word)) else { continue };
        let name = redact::quote(&format!("{parent}{name}"), NAME_LIMIT);
        let earlier = failed.len();
        add_failed_parts(part, &format!("{name}/"), failed);
        if failed.len() == earlier {
            let said = cause(part).or_else(|| Some(format!("{word} ({})", details(part)?)));
            let reason = format!("{name}: {}", said.as_deref().unwrap_or(word));
            let verdict = verdict_of_word(word).unwrap_or(Verdict::Down);
            failed.push(FailedPart { name, verdict, reason });
        }
    }
}

/// Spring says UNKNOWN of a part that is not in use.
fn is_failure(word: &str) -> bool {
    verdict_of_word(word) != Some(Verdict::Ok) && !word.eq_ignore_ascii_case("unknown")
}

/// Why a part, or a report that has no parts, says that it failed.
pub fn cause(part: &Value) -> Option<String> {
    let holders = [part].into_iter().chain(DETAILS_KEYS.iter().filter_map(|key| field(part, key)));
    let fields = holders.flat_map(|it| CAUSE_KEYS.iter().filter_map(move |key| field(it, key)));
    // An exception may be an object, whose other fields hold its stack.
    let messages = fields.flat_map(|value| texts(field(value, "message").unwrap_or(value)));
    let mut said: Vec<String> = reasons(part).into_iter().chain(messages).collect();
    said.dedup();
    (!said.is_empty()).then(|| said.join(", "))
}

/// For a part with figures in place of words, such as Spring's `diskSpace`.
fn details(part: &Value) -> Option<String> {
    let details = DETAILS_KEYS.iter().find_map(|key| field(part, key)?.as_object())?;
    let pairs = details.iter().map(|(name, value)| format!("{name}={}", texts(value).join(" ")));
    let pairs: Vec<String> = pairs.collect();
    (!pairs.is_empty()).then(|| redact::quote(&pairs.join(", "), QUOTE_LIMIT))
}

fn parts(report: &Value) -> Vec<(String, &Value)> {
    let mut parts = Vec::new();
    match PARTS_KEYS.iter().find_map(|key| field(report, key)) {
        Some(Value::Object(by_name)) => {
            for (name, value) in by_name {
                let name = redact::quote(name, NAME_LIMIT);
                parts.extend(items(value).iter().map(|part| (name.clone(), part)));
            }
        }
        Some(Value::Array(list)) => {
            parts.extend(list.iter().filter_map(|part| Some((name(part)?, part))));
        }
        // Spring Boot before 2.2 and NestJS list them here, among details that are no parts.
        _ => {
            let details = field(report, "details").and_then(Value::as_object).into_iter().flatten();
            let listed = details.filter(|(_, part)| verdict(part).is_some());
            parts.extend(listed.map(|(name, part)| (name.clone(), part)));
        }
    }
    parts
}

/// A list's items, or any other value as a list of one.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        other => vec![other.to_string()],
    }
}

fn first_texts(object: &Value, keys: &[&str]) -> Option<Vec<String>> {
    keys.iter().filter_map(|key| field(object, key)).map(texts).find(|texts| !texts.is_empty())
}

/// In any letter case.
fn field<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    let any_case = || object.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
    object.get(key).or_else(|| Some(any_case()?.1)).filter(|value| !value.is_null())
}
