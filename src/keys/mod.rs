//! Declaring and reading the keys of a TOML table. The config, probes and channels all use this.

mod key;
mod section;
pub mod values;

pub use key::{Key, Takes};
pub use section::{ConfigError, Section};
