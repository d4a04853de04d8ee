//! Jobs: running one untouched, the record of its runs, and the verdict that the record gives.

mod flags;
mod judge;
mod record;
pub mod run;
pub mod store;
mod wrapper;

pub use flags::{Flags, Setting};
pub use judge::{Judgement, judge};
pub use record::{JobRecord, Limits, Outcome};
pub use wrapper::Wrapper;
