//! What `status`, `show` and `history` say, as data. It is also their JSON, so a field is never
//! renamed.

pub mod history;
pub mod show;
pub mod status;
