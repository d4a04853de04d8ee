//! What `status` and `history` say, as data. It is also their JSON, so a field is never renamed.

pub mod history;
pub mod metrics;
pub mod overview;
pub mod show;
pub mod status;
