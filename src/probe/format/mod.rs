//! The ways to read an answer. The format is never guessed: a script that a power cut truncated
//! prints nothing and exits 0.

mod exit;
mod json;
mod nagios;
mod output;

use json::JsonRules;
pub use output::Output;

use crate::keys::{ConfigError, Key, Section, Takes, values};
use crate::verdict::Reading;

pub const KEYS: &[Key] = &[FORMAT, json::VERDICT, json::OK, json::REASONS];

const NAMES: &[&str] = &["json", "nagios", "exit"];
pub const FORMAT: Key =
    Key::new("format", Takes::Choice(NAMES), "How to read the answer").by_default("json");

#[derive(Clone, Debug)]
pub enum Format {
    Json(JsonRules),
    Nagios,
    Exit,
}

impl Default for Format {
    fn default() -> Self {
        Self::Json(JsonRules::default())
    }
}

impl Format {
    pub fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        Ok(match section.take(&FORMAT, |item| values::choice(item, NAMES))? {
            Some("nagios") => Self::Nagios,
            Some("exit") => Self::Exit,
            _ => Self::Json(JsonRules::read(section)?),
        })
    }

    pub fn needs_whole_output(&self) -> bool {
        matches!(self, Self::Json(_))
    }

    pub fn judge(&self, output: &Output) -> Reading {
        match self {
            Self::Json(rules) => json::read(output, rules),
            Self::Nagios => nagios::read(output),
            Self::Exit => exit::read(output),
        }
    }
}
