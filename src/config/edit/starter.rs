//! The first config of a host.

use std::path::Path;

use toml_edit::{Array, Table, value};

use super::group::CHECKS;
use crate::config::parse::TRACKT_ARGUMENTS;
use crate::sys::environment::TRACKT;

/// The comments that a new config starts with.
pub const PREAMBLE: &str = include_str!("../starter.toml");

/// The unit of trackt's daemon. `trackt health` says OK while that daemon is stopped by SIGSTOP.
pub const TRACKT_WATCHER: &str = "trackt-watcher.service";

/// A check that needs no knowledge of the host.
#[derive(Clone, Copy, PartialEq)]
pub enum HostCheck {
    TracktWatcher,
    Disks,
    UserUnits,
    SystemUnits,
    Memory,
    Online,
}

impl HostCheck {
    /// Only a desktop gets the `online` gate, which silences network checks. A server that loses
    /// its network should alert.
    pub fn all(has_desktop: bool) -> Vec<Self> {
        let everywhere = [Self::Disks, Self::UserUnits, Self::SystemUnits, Self::Memory];
        everywhere.into_iter().chain(has_desktop.then_some(Self::Online)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::TracktWatcher => "trackt-watcher",
            Self::Disks => "disk",
            Self::UserUnits => "user-units",
            Self::SystemUnits => "system-units",
            Self::Memory => "memory",
            Self::Online => "online",
        }
    }

    pub fn watches(self) -> &'static str {
        match self {
            Self::TracktWatcher => TRACKT_WATCHER,
            Self::Disks => "all disks",
            Self::UserUnits => "your systemd units",
            Self::SystemUnits => "the system's units",
            Self::Memory => "memory",
            Self::Online => "the internet connection",
        }
    }

    /// A command that adds this check later, or a similar one.
    pub fn add_command(self) -> String {
        let flags = match self {
            Self::TracktWatcher => "--unit trackt-watcher",
            Self::Disks => "--disk '*'",
            Self::UserUnits => "--unit '*'",
            Self::SystemUnits => "--unit '*' --system",
            Self::Memory => "--memory 10%",
            Self::Online => "--online --alert false",
        };
        format!("trackt-health add {} {flags}", self.name())
    }

    fn keys(self) -> Table {
        match self {
            Self::TracktWatcher => Table::from_iter([("unit", TRACKT_WATCHER)]),
            Self::Disks => Table::from_iter([("disk", "*"), ("min_free", "5%")]),
            Self::UserUnits => Table::from_iter([("unit", "*")]),
            Self::SystemUnits => Table::from_iter([("unit", value("*")), ("system", value(true))]),
            Self::Memory => Table::from_iter([("memory", "10%")]),
            Self::Online => Table::from_iter([("online", true), ("alert", false)]),
        }
    }
}

pub fn watching(trackt: Option<&Path>, host: &[HostCheck]) -> String {
    let start = trackt.map_or(PREAMBLE.to_owned(), watching_trackt);
    host.iter().fold(start, |text, check| with_check(&text, check.name(), check.keys()))
}

pub fn watching_trackt(program: &Path) -> String {
    let program = program.to_string_lossy();
    let mut keys = Table::new();
    keys["command"] =
        value(Array::from_iter([program.as_ref()].into_iter().chain(TRACKT_ARGUMENTS)));
    with_check(PREAMBLE, TRACKT, keys)
}

fn with_check(text: &str, name: &str, keys: Table) -> String {
    CHECKS.with(text, name, keys).expect("the starter config is valid TOML")
}
