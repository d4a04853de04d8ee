//! Jobs: running one untouched, the record of its runs, and the verdict that the record gives.

mod attendance;
mod flags;
mod history;
mod judge;
mod migration;
mod record;
pub mod run;
mod schedule;
mod seen;
pub mod store;
mod wrapper;

pub use flags::{Flags, Limits, Setting};
pub use history::PastRun;
pub use judge::{Facts, Judgement, judge};
pub use record::{JobRecord, Outcome};
pub use schedule::Schedule;
pub use seen::{Present, Seen};
pub use wrapper::Wrapper;
