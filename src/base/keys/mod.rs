//! Declaring and reading the keys of a TOML table. The config, probes and channels all use this.

mod key;
mod section;
pub mod values;

pub use self::key::{Key, Takes};
pub use self::section::{ConfigError, Section};
