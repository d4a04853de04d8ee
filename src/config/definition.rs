//! Where a check is written, and with which keys.

use serde_json::{Map, Value};
use toml_edit::Document;

use super::texts::Texts;
use super::{Check, Setup, common_keys, last_good};
use crate::environment::Environment;
use crate::job::store;
use crate::keys::Section;
use crate::probe::job;

#[derive(Default)]
pub struct Definition {
    /// `FILE:LINE` for each file that has a say. The first defines it.
    pub places: Vec<String>,
    /// They may hold a secret.
    pub keys: Map<String, Value>,
}

impl Definition {
    /// In the config that is in effect, which may be the last good one.
    pub fn of(check: &Check, setup: &Setup) -> Self {
        let Setup { env, folder, .. } = setup;
        let texts = match setup.loaded().fault {
            None => Texts::read(env.config_file()).ok(),
            Some(_) => last_good::read(env, folder).ok().flatten(),
        };
        let written = texts.and_then(|texts| Self::written(&texts, &check.name, env));
        let mut definition = written.unwrap_or_default();
        // A key beats the flag of the same name.
        if job::declared_limits(&check.source).is_some()
            && let Ok(Some(record)) = store::read(folder, &check.name)
        {
            definition.keys.extend(job::as_keys(&record.flags));
        }
        definition.keys.extend(check.source.keys.as_object().cloned().unwrap_or_default());
        definition
    }

    /// With only the keys that any check may have.
    fn written(texts: &Texts, name: &str, env: &Environment) -> Option<Self> {
        let mut documents = Vec::new();
        for (offset, file) in texts.with_offsets() {
            documents.push((offset, Document::parse(file.text.as_str()).ok()?));
        }
        let files = documents.iter().map(|(offset, file)| (*offset, file.as_table()));
        let checks = Section::merged(files).table("checks").ok()?.tables().ok()?;
        let (_, mut section) = checks.into_iter().find(|(other, _)| *other == name)?;
        for key in common_keys() {
            section.take(key, |_| Ok(())).ok()?;
        }
        let places = section.headers().iter().map(|header| texts.locate(header.start));
        Some(Self { places: places.collect(), keys: section.taken(&env.home) })
    }
}
