//! Reading the keys of a TOML table, for whoever has keys: the config, the probes and the channels.

mod section;
pub mod values;

pub use section::{ConfigError, Section};
