//! `report`.

use std::ffi::{OsStr, OsString};

use anyhow::Context;

use super::exit::{Exit, exit_if};
use super::terminal::warn;
use crate::config::Setup;
use crate::tick::job::Watch;
use crate::verdict::{Reading, Verdict};

/// The words are often another program's output, so bytes that are not UTF-8 are no error.
pub fn report(setup: &Setup, name: &OsStr, verdict: Verdict, reason: &[OsString]) -> Exit {
    let reading = Reading::new(verdict, reason.join(OsStr::new(" ")).to_string_lossy());
    let watch = Watch::open(setup.clone(), &name.to_string_lossy());
    let reported = watch.context("nothing was reported")?.report(reading);
    reported.warnings.iter().for_each(warn);
    Ok(exit_if(!reported.is_recorded))
}
