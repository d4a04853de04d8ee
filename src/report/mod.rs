//! What `status`, `show` and `history` say, as data. It is also their JSON, so a field is never
//! renamed.

pub mod history;
mod label;
pub mod metrics;
pub mod overview;
pub mod show;
pub mod status;

pub use self::label::Label;
