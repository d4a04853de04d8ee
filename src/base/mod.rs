//! The words that all other modules share: verdicts, time, safe text, secrets and typed keys.

pub mod debug;
pub mod keys;
pub mod moment;
pub mod names;
pub mod redact;
pub mod text;
pub mod time_window;
pub mod transcript;
pub mod verdict;
