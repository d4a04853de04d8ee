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
pub mod locks;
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

pub use self::claim::{Bytes, Displaced, SlotClaim};
pub use self::clock::{Clock, RunStamp, WatchTime};
pub use self::escalation::*;
pub use self::ids::{ChannelId, FaultId, HOOK_PREFIX, OwnFile};
pub use self::last_run::{LastRun, Sample};
pub use self::ledger::{LastSent, Ledger, Patterns, Retry, Unsent};
pub use self::memo::{Memo, Remembered};
pub use self::model::*;
pub use self::mute::{Mute, Snooze};
pub use self::record::*;
pub use self::store::{Store, peek, peek_fallback};
pub use self::versioned::{Document, Migration, Stored, Version};

/// For a stored field that is left out while it has its default.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
