//! What several kinds of check share.

pub mod artifacts;
pub mod daemon;
pub mod format;
pub mod limit;
pub mod many;
pub mod paths;
pub mod pipeline;
pub mod remote;
