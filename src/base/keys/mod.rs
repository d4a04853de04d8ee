//! Declaring and reading the keys of a TOML table. The config, probes and channels all use this.

mod section;
pub mod values;

pub use self::section::{ConfigError, Section};

/// A key, declared once. Its reader, its flag, the man page and the completions all use this.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub takes: Takes,
    /// One sentence, with no full stop.
    pub help: &'static str,
    /// The default as the help shows it. The code that reads the key applies it.
    pub default: Option<&'static str>,
    /// Another name for its flag.
    pub flag_alias: Option<&'static str>,
}

/// The shape of a value. A text in a variant is what the help calls that value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Text(&'static str),
    Texts(&'static str),
    /// A list, which a flag may also give with commas.
    Names(&'static str),
    Choice(&'static [&'static str]),
    /// A number, or a word such as `never`.
    Number(&'static str),
    /// A list of texts, numbers and booleans.
    Values(&'static str),
    Duration,
    Path,
    Paths,
    /// A path, or `*`.
    PathOrAll,
    Bool,
    /// A boolean whose flag alone means true.
    Switch,
    /// `true` for the flag alone, or a list of texts.
    SwitchOrTexts(&'static str),
    /// A line for the shell, or a program and its arguments.
    Command,
}

impl Key {
    pub const fn new(name: &'static str, takes: Takes, help: &'static str) -> Self {
        Self { name, takes, help, default: None, flag_alias: None }
    }

    pub const fn by_default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    pub const fn with_flag_alias(self, alias: &'static str) -> Self {
        Self { flag_alias: Some(alias), ..self }
    }

    /// The long flag, without its dashes.
    pub fn flag(&self) -> String {
        self.name.replace('_', "-")
    }

    pub fn help_with_default(&self) -> String {
        match self.default {
            Some(default) => format!("{} [default: {default}]", self.help),
            None => self.help.to_owned(),
        }
    }
}

impl Takes {
    pub fn value_name(self) -> &'static str {
        match self {
            Self::Text(name)
            | Self::Texts(name)
            | Self::SwitchOrTexts(name)
            | Self::Names(name)
            | Self::Number(name)
            | Self::Values(name) => name,
            Self::Choice(_) => "WORD",
            Self::Duration => "DURATION",
            Self::Path | Self::Paths | Self::PathOrAll => "PATH",
            Self::Bool | Self::Switch => "BOOL",
            Self::Command => "LINE",
        }
    }

    pub fn is_list(self) -> bool {
        matches!(
            self,
            Self::Texts(_)
                | Self::SwitchOrTexts(_)
                | Self::Names(_)
                | Self::Values(_)
                | Self::Paths
        )
    }
}
