//! What a probe remembers from one run to the next. It must stay the same while nothing happens,
//! or no tick would be quiet.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::moment::Moment;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memo {
    Heartbeat(HeartbeatMemo),
    Process(ProcessMemo),
    Unit(UnitMemo),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeartbeatMemo {
    pub boot: String,
    pub slept_seconds: u64,
    /// The first run after the last boot or resume that earned time to catch up.
    pub grace_from: Option<Moment>,
    /// Whether the last reading was OK only thanks to that time.
    pub excused: bool,
}

/// A process as first seen. Comparing with this needs no wall clock, so a step cannot upset it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProcessMemo {
    pub boot: String,
    pub pid: i32,
    pub start_ticks: u64,
    pub started: Moment,
    pub pidfile_written: Option<Moment>,
    /// For each path, the fingerprint of the file that the process started with.
    pub artifacts: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitMemo {
    pub name: String,
    pub restarts: u32,
}
