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

pub use self::flags::{Flags, Limits, Setting};
pub use self::history::PastRun;
pub use self::judge::{Facts, Judgement, judge};
pub use self::record::{JobRecord, Outcome};
pub use self::schedule::Schedule;
pub use self::seen::{Present, Seen};
pub use self::wrapper::Wrapper;
