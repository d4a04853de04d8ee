//! The request for `run --dry-run`, which must see what the timer's next run would see.

use serde::{Deserialize, Serialize};

use super::Timer;
use super::request::{self, Request};
use crate::config::Setup;
use crate::run::{self, DryRun};

#[derive(Serialize, Deserialize)]
pub struct RunDry;

impl Request for RunDry {
    const NAME: &str = "dry-run";
    type Answer = DryRun;

    fn answer(&self, setup: &Setup) -> DryRun {
        run::dry_run(setup)
    }
}

/// The error is why it ran in this shell, although a timer watches this state.
pub fn from_shell(setup: &Setup, timer: Option<&Timer>) -> (DryRun, Option<anyhow::Error>) {
    match request::ask_timer(setup, timer, &RunDry) {
        Some(Ok(dry_run)) => (dry_run, None),
        unanswered => (RunDry.answer(setup), unanswered.and_then(Result::err)),
    }
}
