//! Observing: runs the checks side by side and turns what they say into readings.

mod observation;
mod schedule;

pub use observation::{Observation, Observations};
pub use schedule::{Scheduler, observe, observe_afresh, samples};
