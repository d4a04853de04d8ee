//! The `[checks.NAME]` tables.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use super::{Check, Format, FoundBy, JsonRules, MinFree, Policy, Source, is_own_check};
use crate::keys::{ConfigError, Section, values};
use crate::moment::MINUTE;

pub const DEFAULT_TIMEOUT: Duration = MINUTE;
const MOST_CHECKS: usize = 200;
const LONGEST_NAME: usize = 64;
const KINDS: [&str; 6] = ["command", "disk", "pidfile", "process", "heartbeat", "unit"];

/// `outside` names the checks that exist without being in the file.
pub fn read_all(
    table: Section<'_>,
    defaults: Policy,
    outside: &[&str],
    home: &Path,
) -> Result<Vec<Check>, ConfigError> {
    let sections = table.tables()?;
    if let Some((_, extra)) = sections.get(MOST_CHECKS) {
        return Err(extra.refuse(&format!("is past the limit of {MOST_CHECKS} checks")));
    }
    let mut checks = Vec::new();
    let mut after_spans = Vec::new();
    for (name, section) in sections {
        after_spans.push(section.span_of("after"));
        checks.push(read_one(name, section, defaults, home)?);
    }
    validate_gates(&checks, &after_spans, outside)?;
    Ok(checks)
}

/// Names go unescaped into logs, Markdown and metrics.
pub fn validate_name(name: &str, section: &Section<'_>) -> Result<(), ConfigError> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c));
    if plain && name.starts_with(char::is_alphanumeric) && name.len() <= LONGEST_NAME {
        return Ok(());
    }
    Err(section.refuse(&format!(
        "needs a name of at most {LONGEST_NAME} letters, digits and - _ \
     . @ that starts with a letter or digit"
    )))
}

/// The keys that may stand at the top of the file as well as in a check.
pub fn read_policy(section: &mut Section<'_>, base: Policy) -> Result<Policy, ConfigError> {
    Ok(Policy {
        escalate_after: section
            .take("escalate_after", |item| values::or_never(item, values::runs))?
            .unwrap_or(base.escalate_after),
        confirm_after: section.take("confirm_after", values::runs)?.unwrap_or(base.confirm_after),
        recover_after: section.take("recover_after", values::runs)?.unwrap_or(base.recover_after),
        remind_every: section
            .take("remind_every", |item| values::or_never(item, values::duration))?
            .unwrap_or(base.remind_every),
        ..base
    })
}

fn read_one(
    name: &str,
    mut section: Section<'_>,
    defaults: Policy,
    home: &Path,
) -> Result<Check, ConfigError> {
    validate_name(name, &section)?;
    if is_own_check(name) {
        return Err(section.refuse(
            "has a name that trackt-health uses to report its own faults: choose another",
        ));
    }
    let kinds: Vec<_> = KINDS.into_iter().filter(|kind| section.span_of(kind).is_some()).collect();
    if kinds.len() > 1 {
        return Err(section.refuse(&format!("has {}: make a check for each", kinds.join(" and "))));
    }
    let source = read_source(&mut section, home)?;
    let timeout = section.take("timeout", values::duration)?.unwrap_or(DEFAULT_TIMEOUT);
    let after = section.take("after", values::strings)?.unwrap_or_default();
    let every = section.take("every", values::duration)?;
    let alert = section.take("alert", values::boolean)?.unwrap_or(true);
    let policy = read_policy(&mut section, Policy { alert, ..defaults })?;
    // A misspelt key explains a missing one, so it is reported first.
    section.finish()?;
    let source = source.map_err(|missing| section.refuse(&missing))?;
    Ok(Check { name: name.to_owned(), source, timeout, after, every, policy })
}

/// The inner error says what is missing.
fn read_source(
    section: &mut Section<'_>,
    home: &Path,
) -> Result<Result<Source, String>, ConfigError> {
    let path = |item: &_| values::path(item, home);
    if let Some(command) = section.take("command", |item| values::command(item, home))? {
        return Ok(Ok(Source::Command { command, format: read_format(section)? }));
    }
    if let Some(path) = section.take("disk", path)? {
        let min_free = section.take("min_free", min_free)?.unwrap_or(MinFree::Percent(5.0));
        return Ok(Ok(Source::Disk { path, min_free }));
    }
    let pidfile = section.take("pidfile", path)?.map(FoundBy::Pidfile);
    let process = section.take("process", |item| read_process(item, home))?;
    if let Some(found_by) = pidfile.or(process) {
        let artifacts = section.take("artifacts", values::strings)?.unwrap_or_default();
        let artifacts = artifacts.iter().map(|text| values::resolve(text, home)).collect();
        return Ok(Ok(Source::Daemon { found_by, artifacts }));
    }
    if let Some(path) = section.take("heartbeat", path)? {
        let source = section
            .take("max_age", values::duration)?
            .map(|max_age| Source::Heartbeat { path, max_age });
        return Ok(source.ok_or_else(|| "needs `max_age`, such as \"3m\"".to_owned()));
    }
    if let Some(name) = section.take("unit", read_unit)? {
        let system = section.take("system", values::boolean)?.unwrap_or(false);
        return Ok(Ok(Source::Unit { name, system }));
    }
    Ok(Err(format!("needs one of {}", KINDS.join(", "))))
}

fn read_process(item: &toml_edit::Item, home: &Path) -> Result<FoundBy, String> {
    if item.as_str().is_some_and(|text| text.contains(' ')) {
        return Err("must list its words apart, such as [\"python3\", \"twatch.py\"]".to_owned());
    }
    values::words(item, home).map(FoundBy::Arguments)
}

fn read_unit(item: &toml_edit::Item) -> Result<String, String> {
    let name = values::string(item)?.trim().to_owned();
    if name != "*" && name.contains(['*', '?', '[']) {
        return Err("must be one unit's name, or \"*\" for all".to_owned());
    }
    Ok(name)
}

fn read_format(section: &mut Section<'_>) -> Result<Format, ConfigError> {
    let json = Format::Json(JsonRules::default());
    let formats = [("json", json.clone()), ("nagios", Format::Nagios), ("exit", Format::Exit)];
    match section.take("format", |item| values::one_of(item, &formats))?.unwrap_or(json) {
        Format::Json(_) => Ok(Format::Json(JsonRules {
            verdict: section.take("verdict", values::pointer)?,
            ok: section.take("ok", values::json_scalars)?,
            reasons: section.take("reasons", values::pointer)?,
        })),
        other => Ok(other),
    }
}

/// Every `after` must name a check, and none may lead back to itself.
fn validate_gates(
    checks: &[Check],
    spans: &[Option<Range<usize>>],
    outside: &[&str],
) -> Result<(), ConfigError> {
    let known =
        |name: &str| outside.contains(&name) || checks.iter().any(|check| check.name == name);
    let mut waiting: Vec<_> =
        checks.iter().zip(spans).filter(|(check, _)| !check.after.is_empty()).collect();
    for &(check, span) in &waiting {
        if let Some(gate) = check.after.iter().find(|gate| !known(gate)) {
            let cause =
                format!("`checks.{}.after` names `{gate}`, and there is no such check", check.name);
            return Err(ConfigError::new(span.clone(), cause));
        }
    }
    while let Some(&(_, span)) = waiting.first() {
        let names: Vec<&str> = waiting.iter().map(|(check, _)| check.name.as_str()).collect();
        waiting.retain(|(check, _)| check.after.iter().any(|gate| names.contains(&gate.as_str())));
        if waiting.len() == names.len() {
            return Err(ConfigError::new(
                span.clone(),
                format!("`after` makes a cycle, so these could never start: {}", names.join(", ")),
            ));
        }
    }
    Ok(())
}

fn min_free(item: &toml_edit::Item) -> Result<MinFree, String> {
    let text = item.as_str().unwrap_or_default().trim();
    let limit = match text.strip_suffix('%') {
        Some(number) => number
            .trim()
            .parse()
            .ok()
            .filter(|share| (0.0..=100.0).contains(share))
            .map(MinFree::Percent),
        None if text.ends_with(char::is_alphabetic) => {
            text.parse().ok().map(|size: bytesize::ByteSize| MinFree::Bytes(size.0))
        }
        None => None,
    };
    limit.ok_or_else(|| "must be a share such as \"5%\" or a size such as \"10GB\"".to_owned())
}
