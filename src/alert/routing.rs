//! Which checks a channel is notified of, and when. These keys are the same for every transport.

use glob::Pattern;
use toml_edit::Item;

use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::time_window::Windows;
use crate::base::verdict::Verdict;

pub const CHECKS: Key = Key::new(
    "checks",
    Takes::Names("PATTERN"),
    "Notify only about these checks; * matches any text",
);
pub const AT_LEAST: Key = Key::new(
    "at_least",
    Takes::Choice(&["degraded", "down", "unparseable"]),
    "Notify only about checks that get at least this bad, and about their recovery",
);
pub const QUIET: Key = Key::new(
    "quiet",
    Takes::Texts("WINDOW"),
    "Hold notifications back during these hours, such as 22:00-07:00",
);

#[derive(Clone, Debug, Default)]
pub struct Routing {
    /// `None` is every check.
    pub checks: Option<Vec<Pattern>>,
    pub at_least: Verdict,
    pub quiet: Windows,
}

impl Routing {
    pub fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        let ranks = [Verdict::Degraded, Verdict::Down, Verdict::Unparseable];
        let ranks = ranks.map(|verdict| (verdict.word(), verdict));
        Ok(Self {
            checks: section.take(&CHECKS, patterns)?,
            at_least: section
                .take(&AT_LEAST, |item| values::one_of(item, &ranks))?
                .unwrap_or_default(),
            quiet: section.take(&QUIET, values::windows)?.unwrap_or_default(),
        })
    }

    pub fn names(&self, check: &str) -> bool {
        self.checks.as_ref().is_none_or(|patterns| patterns.iter().any(|it| it.matches(check)))
    }

    pub fn is_grave_enough(&self, verdict: Verdict) -> bool {
        verdict.rank() >= self.at_least.rank()
    }
}

fn patterns(item: &Item) -> Result<Vec<Pattern>, String> {
    let pattern = |text: &String| {
        Pattern::new(text.trim())
            .map_err(|error| format!("has \"{text}\", which is not a valid pattern: {}", error.msg))
    };
    values::strings(item)?.iter().map(pattern).collect()
}
