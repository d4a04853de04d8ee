//! What the probes that watch `*` have in common.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use glob::Pattern;

use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::verdict::{Part, Reading, Verdict};
use crate::probe::attempt::Attempt;
use crate::sys::environment::expand_tilde;

pub const ALL: &str = "*";

pub const fn ignore_key(help: &'static str) -> Key {
    Key::new("ignore", Takes::Texts("PATTERN"), help)
}

/// `watched` is the value of the probe's own key.
pub fn take_ignore(
    section: &mut Section<'_>,
    key: &Key,
    watched: &str,
    home: &Path,
) -> Result<Vec<Pattern>, ConfigError> {
    let home = Pattern::escape(&home.to_string_lossy());
    let pattern = |text: &String| {
        Pattern::new(&expand_tilde(Path::new(text.trim()), Path::new(&home)).to_string_lossy())
            .map_err(|error| format!("has \"{text}\", which is not a valid pattern: {}", error.msg))
    };
    let patterns = section.take(key, |item| match watched {
        ALL => values::strings(item)?.iter().map(pattern).collect(),
        _ => Err(format!(
            "goes only with a check of many things: \"{ALL}\", or a pattern of units such as \
             \"worker@*\""
        )),
    })?;
    Ok(patterns.unwrap_or_default())
}

/// One reading from those of the bad parts, each with its name. With none it is OK.
pub fn sum_up(
    mut bad: Vec<(String, Reading)>,
    attempt: &Attempt,
    if_all_is_well: impl IntoIterator<Item = String>,
) -> Reading {
    let Some(verdict) = bad.iter().map(|(_, reading)| reading.verdict).max() else {
        return Reading::with_reasons(Verdict::Ok, if_all_is_well);
    };
    // Reasons are cut at a limit, so new parts go first for the log to name them.
    let is_known = |name: &str| {
        attempt.record.as_ref().is_some_and(|record| record.confirmed().parts.contains(name))
    };
    bad.sort_by_key(|(name, reading)| (is_known(name), Reverse(reading.verdict)));
    let reasons = bad.iter().map(|(_, reading)| reading.reasons.to_string());
    let reasons = advising_once(reasons, &attempt.forget_command());
    let parts = bad
        .into_iter()
        .zip(&reasons)
        .map(|((name, it), reason)| (name, Part::new(it.verdict, reason)));
    Reading { parts: parts.collect(), ..Reading::with_reasons(verdict, &reasons) }
}

/// Leaves out a last sentence that advises `command`, if an earlier reason ends with the same one.
fn advising_once(reasons: impl Iterator<Item = String>, command: &str) -> Vec<String> {
    let mut given = BTreeSet::new();
    let shorten = |reason: String| match reason.rsplit_once(". ") {
        Some((fact, advice)) if advice.contains(command) && !given.insert(advice.to_owned()) => {
            fact.to_owned()
        }
        _ => reason,
    };
    reasons.map(shorten).collect()
}
