//! The first config of a host.

use std::path::Path;

use toml_edit::{Array, Table, value};

use super::edit;
use super::file::TRACKT_ARGUMENTS;
use crate::environment::TRACKT;

/// Comments only: the checks follow.
pub const PREAMBLE: &str = include_str!("starter.toml");

pub fn watching_trackt(program: &Path) -> String {
    let program = program.to_string_lossy();
    let mut keys = Table::new();
    keys["command"] =
        value(Array::from_iter([program.as_ref()].into_iter().chain(TRACKT_ARGUMENTS)));
    edit::CHECKS.with(PREAMBLE, TRACKT, keys)
}

pub fn watching_home_disk() -> String {
    edit::CHECKS.with(PREAMBLE, "disk", Table::from_iter([("disk", "~"), ("min_free", "5%")]))
}
