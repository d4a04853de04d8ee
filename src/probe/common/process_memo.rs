//! What is remembered of a daemon, however it was found.

use serde::{Deserialize, Serialize};

use super::artifacts::Originals;
use super::daemon::turnover::Turnover;
use crate::alert::memo::Remembered;
use crate::base::moment::Moment;

/// A process as first seen. Comparing with this needs no wall clock, so a step cannot upset it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessMemo {
    pub boot: String,
    pub pid: i32,
    pub start_ticks: u64,
    pub started: Moment,
    pub pidfile_written: Option<Moment>,
    pub artifacts: Originals,
    /// Its count of context switches, if a tracer or the kernel held it at the last reading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_at_switch: Option<u64>,
    #[serde(default)]
    pub turnover: Option<Turnover>,
}

impl Remembered for ProcessMemo {
    const TAG: &str = "process";
}
