//! The ways to read an answer. The format is never guessed: a script that a power cut truncated
//! prints nothing and exits 0.

mod ending;
mod exit;
mod json;
mod nagios;
mod number;
mod output;
pub mod scale;

pub use self::ending::Ending;
use self::json::JsonRules;
use self::number::NumberRules;
pub use self::output::Output;
use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::verdict::Reading;

pub const KEYS: &[Key] = &[
    FORMAT,
    json::VERDICT,
    json::OK,
    json::REASONS,
    json::EACH,
    number::DEGRADED_ABOVE,
    number::DOWN_ABOVE,
    number::DEGRADED_BELOW,
    number::DOWN_BELOW,
];

const NAMES: &[&str] = &["json", "nagios", "exit", "number"];
pub const FORMAT: Key = Key::new(
    "format",
    Takes::Choice(NAMES),
    "How to get the verdict: from JSON, from a Nagios plugin, from the exit code, or from a number",
)
.by_default("json");

/// Call it once the check's format has taken its own keys.
pub fn refuse_keys_of_other_formats(section: &mut Section<'_>) -> Result<(), ConfigError> {
    let Some(key) = KEYS.iter().find(|key| section.span_of(key.name).is_some()) else {
        return Ok(());
    };
    let is_any_of = |keys: &[Key]| keys.iter().any(|other| other.name == key.name);
    let formats = if is_any_of(&[json::VERDICT]) {
        "\"json\" or \"number\""
    } else if is_any_of(&[json::OK, json::REASONS, json::EACH]) {
        "\"json\""
    } else {
        "\"number\""
    };
    section.require(key, |_| Err(format!("needs `format` to be {formats}")))
}

/// How to read a command.
#[derive(Clone, Debug)]
pub enum Format {
    Content(Content),
    Nagios,
    Exit,
}

/// The formats whose verdict is in the bytes, which may as well be the body of a response.
#[derive(Clone, Debug)]
pub enum Content {
    Json(JsonRules),
    Number(NumberRules),
}

impl Default for Format {
    fn default() -> Self {
        Self::Content(Content::Json(JsonRules::default()))
    }
}

impl Format {
    pub fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        Ok(match section.take(&FORMAT, |item| values::choice(item, NAMES))? {
            Some("nagios") => Self::Nagios,
            Some("exit") => Self::Exit,
            name => Self::Content(Content::named(name.unwrap_or("json"), section)?),
        })
    }

    /// Whether it is JSON, with no key that says how to read it.
    pub fn is_plain_json(&self) -> bool {
        matches!(self, Self::Content(Content::Json(rules)) if *rules == JsonRules::default())
    }

    pub fn needs_whole_output(&self) -> bool {
        matches!(self, Self::Content(_))
    }

    pub fn judge(&self, output: &Output) -> Reading {
        match self {
            Self::Content(content) => content.judge(&output.stdout.head, &output.ending()),
            Self::Nagios => nagios::read(output),
            Self::Exit => exit::read(output),
        }
    }
}

impl Content {
    /// For a source with no exit code, whose probe declares [`KEYS`]. `None` without `format`.
    pub fn read(section: &mut Section<'_>) -> Result<Option<Self>, ConfigError> {
        let name = section.take(&FORMAT, |item| values::choice(item, &["json", "number"]))?;
        name.map(|name| Self::named(name, section)).transpose()
    }

    fn named(name: &str, section: &mut Section<'_>) -> Result<Self, ConfigError> {
        Ok(match name {
            "number" => Self::Number(NumberRules::read(section)?),
            _ => Self::Json(JsonRules::read(section)?),
        })
    }

    /// The reading is never OK after a bad exit code or HTTP status. The bytes must be the whole
    /// answer.
    pub fn judge(&self, bytes: &[u8], ending: &Ending) -> Reading {
        match self {
            Self::Json(rules) => json::read(bytes, ending, rules),
            Self::Number(rules) => number::read(bytes, ending, rules),
        }
    }
}

#[cfg(test)]
mod tests;
