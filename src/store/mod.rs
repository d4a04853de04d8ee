//! What is remembered between runs, and how it reaches the disk.

mod claim;
pub mod folder;
mod last_run;
pub mod locks;
pub mod logs;
pub mod migration;
pub mod outputs;
#[cfg(test)]
mod schemas;
mod state_file;
pub mod takeover;
mod transaction;
mod versioned;
pub mod views;

pub use self::claim::{Bytes, Displaced, SlotClaim};
pub use self::state_file::{peek, peek_fallback};
pub use self::transaction::Transaction;
pub use self::versioned::{Document, Migration, Stored};
