//! Declaring and reading the keys of a TOML table, for whoever has keys: the config, probes, channels.

mod key;
mod section;
pub mod values;

pub use key::{Key, Takes};
pub use section::{ConfigError, Section};
