//! Where one check's readings come from: a probe, and the keys that it was made of.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::attempt::{Attempt, Finding};
use super::common::format::{self, scale};
use super::kind::{Kind, Probe};
use crate::base::keys::{ConfigError, Section};
use crate::base::verdict::Reading;
use crate::sys::{files, task};

#[derive(Clone, Debug)]
pub struct Source {
    pub probe: Arc<dyn Probe>,
    /// An object of the probe's keys, apart from their spelling. It may hold a secret.
    pub keys: Value,
}

impl Source {
    /// Call it before any other key is taken from the section.
    pub fn read(kind: &Kind, section: &mut Section<'_>, home: &Path) -> Result<Self, ConfigError> {
        let probe = (kind.read)(section, home)?.into();
        if kind.keys().any(|key| key.name == format::FORMAT.name) {
            format::refuse_keys_of_other_formats(section)?;
        }
        let keys = section.taken(home);
        debug_assert!(
            keys.keys().all(|name| kind.keys().any(|key| key.name == name)),
            "the {} probe reads a key that it does not declare",
            kind.key.name
        );
        Ok(Self { probe, keys: keys.into() })
    }

    /// The key that makes it a check of its kind.
    pub fn kind(&self) -> Option<&'static str> {
        super::KINDS.iter().map(|kind| kind.key.name).find(|name| self.keys.get(name).is_some())
    }

    pub fn probe_as<P: Probe>(&self) -> Option<&P> {
        (&*self.probe as &dyn Any).downcast_ref()
    }

    /// Changes whenever what the check does is edited.
    pub fn definition(&self) -> String {
        files::digest(self.keys.to_string().as_bytes())
    }

    /// A probe that cannot see, or that panics, is never OK.
    pub fn observe(&self, attempt: &Attempt) -> Finding {
        let observe = || scale::hold_steady(self.probe.observe(attempt)?, attempt);
        let cause = match task::catch(observe) {
            Ok(Ok(finding)) => return finding,
            Ok(Err(error)) => format!("{error:#}"),
            Err(panic) => format!("its probe panicked: {panic}"),
        };
        Reading::unparseable(cause).into()
    }
}
