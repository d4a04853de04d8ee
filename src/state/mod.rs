//! What is remembered between runs, and how it reaches the disk.

mod claim;
mod clock;
mod escalation;
mod fallback;
pub mod folder;
pub mod history;
mod ids;
mod last_run;
mod ledger;
mod locks;
mod memo;
mod migration;
mod model;
mod mute;
pub mod outputs;
mod record;
mod run_start;
mod runtime;
#[cfg(test)]
mod schemas;
mod store;
pub mod takeover;
mod versioned;
pub mod views;

pub use claim::{Bytes, Displaced, SlotClaim};
pub use clock::{Clock, RunStamp, WatchTime};
pub use escalation::*;
pub use ids::{ChannelId, FaultId, HOOK_PREFIX, OwnFile};
pub use last_run::{LastRun, Sample};
pub use ledger::{LastSent, Ledger, Patterns, Retry, Unsent};
pub use memo::{Memo, Remembered};
pub use model::*;
pub use mute::{Mute, Snooze};
pub use record::*;
pub use store::{Store, peek, peek_fallback};
pub use versioned::{Document, Migration, Stored, Version};

/// For a stored field that is left out while it has its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
