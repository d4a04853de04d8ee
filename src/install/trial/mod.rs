//! Doing something as the timer would. A unit has another PATH, other variables and no agent, and
//! it ends what a command leaves behind, so what works in a shell proves little.
//!
//! The asker sends a [`Question`] to this same binary in a short-lived copy of the service, where
//! `cli/trial.rs` answers it.

mod unit;

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::systemd::Manager;
use crate::environment::{Environment, Paths};

pub trait Question: Serialize + DeserializeOwned {
    const NAME: &str;
    type Answer: Serialize + DeserializeOwned;

    fn answer(&self, env: &Environment) -> Self::Answer;
}

/// A question on its way, with what the asker wants in place of the service's own settings.
#[derive(Serialize, Deserialize)]
pub struct Request {
    pub name: String,
    question: serde_json::Value,
    paths: Option<Paths>,
    variables: Vec<(String, String)>,
}

impl Request {
    /// Inside the unit.
    pub fn answer<Q: Question>(self, env: Environment) -> anyhow::Result<String> {
        let question: Q = serde_json::from_value(self.question)?;
        let env = env.following(self.paths).with(self.variables);
        Ok(serde_json::to_string(&question.answer(&env))?)
    }
}

/// A way to the timer's environment.
pub struct Trial<'a>(pub(super) &'a Manager);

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
        let (name, question) = (Q::NAME.to_owned(), serde_json::to_value(question)?);
        let request = serde_json::to_vec(&Request { name, question, paths, variables })?;
        let answer = unit::run(self.0, &request)?;
        serde_json::from_slice(&answer).context("the unit's answer cannot be read")
    }
}
