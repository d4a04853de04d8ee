//! A question, and how it travels.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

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
    pub(super) fn encode<Q: Question>(
        question: &Q,
        paths: Option<Paths>,
        variables: Vec<(String, String)>,
    ) -> serde_json::Result<Vec<u8>> {
        let (name, question) = (Q::NAME.to_owned(), serde_json::to_value(question)?);
        serde_json::to_vec(&Self { name, question, paths, variables })
    }

    /// Inside the unit.
    pub fn answer<Q: Question>(self, env: Environment) -> anyhow::Result<String> {
        let question: Q = serde_json::from_value(self.question)?;
        let env = env.following(self.paths).with(self.variables);
        Ok(serde_json::to_string(&question.answer(&env))?)
    }
}
