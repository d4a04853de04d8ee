//! What several kinds of check share.

pub mod artifacts;
pub mod count;
pub mod daemon;
pub mod format;
pub mod grace;
pub mod limit;
pub mod many;
pub mod process_memo;
pub mod remote;
