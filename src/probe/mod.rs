//! Built-in checks. They only look: nothing that is watched is ever signalled or started.

mod artifacts;
pub mod daemon;
mod deadline;
pub mod disk;
pub mod format;
pub mod heartbeat;
mod pidfile;
mod process;
mod process_memo;
pub mod unit;

pub use deadline::Deadline;

use crate::state::Memo;
use crate::verdict::Reading;

/// A reading, and what to remember for the next. An error means that the probe could not see.
type Look = anyhow::Result<(Reading, Option<Memo>)>;
