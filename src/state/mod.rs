//! What is remembered between runs, and how it reaches the disk.

pub mod folder;
pub mod history;
mod last_run;
mod memo;
mod model;
mod owned;
mod store;
pub mod takeover;
mod versioned;
pub mod views;

pub use last_run::{LastRun, Sample};
pub use memo::{HeartbeatMemo, Memo, ProcessMemo, UnitMemo};
pub use model::*;
pub use owned::{Bytes, Displaced, Owned};
pub use store::{Store, peek};
pub use versioned::{Found, Version};
