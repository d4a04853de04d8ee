//! How many instances of a daemon must run, and how many may.

use toml_edit::Item;

use crate::base::keys::{ConfigError, Key, Section, Takes};
use crate::base::verdict::{Part, Parts, Reading, Verdict};

pub const KEYS: &[Key] = &[MIN_COUNT, MAX_COUNT];

const MIN_COUNT: Key =
    Key::new("min_count", Takes::Number("N"), "DOWN if fewer instances than this are running");
const MAX_COUNT: Key =
    Key::new("max_count", Takes::Number("N"), "DEGRADED if more instances than this are running");

/// Each part is stored, so a mistyped `min_count` must not make millions.
const MOST_MISSING: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Count {
    pub least: Option<usize>,
    pub most: Option<usize>,
}

impl Count {
    pub fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        let least = section.take(&MIN_COUNT, |item| number(item, 1))?;
        let most = section.take(&MAX_COUNT, |item| number(item, least.unwrap_or(1)))?;
        Ok(Self { least, most })
    }

    pub fn is_limited(self) -> bool {
        self != Self::default()
    }

    pub fn judge(self, running: usize, what: &str) -> Reading {
        let found = match running {
            1 => format!("1 instance of {what} runs"),
            _ => format!("{running} instances of {what} run"),
        };
        let (verdict, key, limit) = match (self.least, self.most) {
            (Some(least), _) if running < least => (Verdict::Down, MIN_COUNT, least),
            (_, Some(most)) if running > most => (Verdict::Degraded, MAX_COUNT, most),
            _ => return Reading::new(Verdict::Ok, found),
        };
        let reading = Reading::new(verdict, format!("{found}, and {} is {limit}", key.name));
        Reading { parts: self.missing(running, &reading), ..reading }
    }

    /// A part for each instance short of `min_count`, so that one fewer is worse.
    pub fn missing(self, running: usize, reading: &Reading) -> Parts {
        let missing = self.least.unwrap_or(0).saturating_sub(running).min(MOST_MISSING);
        let part = Part::new(reading.verdict, &reading.reasons.to_string());
        (1..=missing).map(|n| (format!("missing instance {n}"), part.clone())).collect()
    }
}

fn number(item: &Item, lowest: usize) -> Result<usize, String> {
    let number = item.as_integer().and_then(|number| usize::try_from(number).ok());
    let number = number.filter(|&number| number >= lowest);
    number.ok_or_else(|| format!("must be a number, {lowest} or more, without quotes"))
}
