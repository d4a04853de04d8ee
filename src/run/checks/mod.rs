//! Observing: runs a selection of checks side by side, and turns what they say into readings.
//! Every command that needs a reading goes through [`observe`], which writes nothing.

mod concurrency;
mod due;
mod queue;
mod schedule;
mod selection;

pub use self::due::samples;
pub use self::schedule::observe;
pub use self::selection::Selection;
