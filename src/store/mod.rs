//! The state folder: its formats and their migrations, its locks, its logs, and the one
//! [`Transaction`] through which the state changes.

mod claim;
pub mod folder;
pub mod history;
pub mod logs;
pub mod migration;
pub mod outputs;
#[cfg(test)]
mod schemas;
mod state_file;
pub mod takeover;
mod transaction;
mod versioned;

pub use self::claim::{Bytes, Displaced, SlotClaim};
pub use self::state_file::{peek, peek_fallback};
pub use self::transaction::Transaction;
pub use self::versioned::{Document, Migration, Stored};
