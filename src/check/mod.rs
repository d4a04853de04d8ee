//! Observing: runs the checks side by side and turns what they say into readings.

mod concurrency;
mod due;
mod observation;
mod queue;
mod schedule;

pub use due::samples;
pub use observation::{Observation, Observations};
pub use schedule::{Scheduler, observe, observe_afresh};
