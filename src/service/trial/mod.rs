//! Doing something as the timer would. A unit has another PATH, other variables and no agent, and
//! it ends what a command leaves behind, so what works in a shell proves little.
//!
//! The asker sends a [`Question`] to this same binary in a short-lived copy of the service, where
//! `cli/trial.rs` answers it.

mod request;
mod unit;

use anyhow::Context;
pub use request::{Question, Request};

use super::systemd::Manager;
use crate::environment::{Environment, Paths};

/// A way to the timer's environment.
pub struct Trial<'a>(pub &'a Manager);

impl Trial<'_> {
    /// The question is about the config and the state that `env` means, whichever the timer has.
    pub fn ask<Q: Question>(&self, env: &Environment, question: &Q) -> anyhow::Result<Q::Answer> {
        self.send(question, Some(env.paths()), env.own_variables())
    }

    /// Nothing of this shell goes with the question.
    pub(super) fn ask_plainly<Q: Question>(&self, question: &Q) -> anyhow::Result<Q::Answer> {
        self.send(question, None, Vec::new())
    }

    fn send<Q: Question>(
        &self,
        question: &Q,
        paths: Option<Paths>,
        variables: Vec<(String, String)>,
    ) -> anyhow::Result<Q::Answer> {
        let answer = unit::run(self.0, &Request::encode(question, paths, variables)?)?;
        serde_json::from_slice(&answer).context("the unit's answer cannot be read")
    }
}
