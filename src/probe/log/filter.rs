//! Which lines count, and the tally of those that one run has found.

use std::borrow::Cow;
use std::collections::VecDeque;

use regex::bytes::{Regex, RegexSet};
use toml_edit::Item;

use super::excerpt::Excerpt;
use crate::base::keys::values;

/// How many of the latest lines a reason quotes.
pub const QUOTED_LINES: usize = 3;
const ESCAPE: u8 = 0x1b;

#[derive(Debug)]
pub struct Filter {
    /// With none, every line matches.
    pub matching: Option<Regex>,
    pub ignored: RegexSet,
}

#[derive(Clone, Default)]
pub struct Tally {
    pub count: u64,
    /// With their secrets, oldest first.
    pub latest: VecDeque<Vec<u8>>,
    pub excerpt: Excerpt,
    /// Why some new text was not searched, and never will be.
    pub lost: Option<String>,
    /// Whether the time ran out before the end of the log. The next run goes on from there.
    pub is_behind: bool,
}

impl Filter {
    pub fn matches(&self, text: &[u8]) -> bool {
        self.matching.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }

    pub fn counts(&self, line: &[u8]) -> bool {
        self.matches(line) && !self.ignored.is_match(line)
    }
}

impl Tally {
    pub fn add(&mut self, line: &[u8], counts: bool) {
        if !counts {
            self.excerpt.add_other(line);
            return;
        }
        self.excerpt.add_match(line);
        self.count += 1;
        if self.latest.len() == QUOTED_LINES {
            self.latest.pop_front();
        }
        self.latest.push_back(line.to_vec());
    }
}

pub fn has_escapes(text: &[u8]) -> bool {
    memchr::memchr(ESCAPE, text).is_some()
}

/// The text as a terminal shows it, with no colour codes or other escapes.
pub fn without_escapes(text: &[u8]) -> Cow<'_, [u8]> {
    if has_escapes(text) {
        Cow::Owned(anstream::adapter::strip_bytes(text).into_vec())
    } else {
        Cow::Borrowed(text)
    }
}

pub fn pattern(item: &Item) -> Result<Regex, String> {
    Regex::new(&values::string(item)?).map_err(explain)
}

pub fn patterns(item: &Item) -> Result<RegexSet, String> {
    let texts = values::strings(item)?;
    let patterns = RegexSet::new(&texts).map_err(explain)?;
    // Such as `reset|`, with a stray bar. The check would be OK for good.
    if patterns.is_match(b"") && patterns.is_match(b"\x01") {
        return Err("has a pattern that matches every line".to_owned());
    }
    Ok(patterns)
}

/// The crate's message draws the pattern over several lines, and ends with the cause.
fn explain(error: regex::Error) -> String {
    let message = error.to_string();
    let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
    format!("must be a regular expression: {cause}")
}
