//! What a probe's file gives: a [`Kind`] that declares and reads its keys, and a [`Probe`].

use std::any::Any;
use std::fmt::Debug;
use std::path::Path;
use std::time::Duration;

use toml_edit::Table;

use super::attempt::{Attempt, Finding};
use super::context::Context;
use crate::alert::record::Record;
use crate::base::keys::{ConfigError, Key, Section};
use crate::base::verdict::Verdict;
use crate::sys::net::Address;

pub struct Kind {
    /// The key that makes a check one of this kind.
    pub key: Key,
    /// Its other keys, in groups that probes can share. Keys of one name give one flag, so they
    /// must take the same shape of value; their help may differ.
    pub options: &'static [&'static [Key]],
    /// It must take all of its keys before it reports one as missing.
    pub read: fn(&mut Section<'_>, home: &Path) -> ReadProbe,
}

pub type ReadProbe = Result<Box<dyn Probe>, ConfigError>;

impl Kind {
    /// In the order that `add` writes them.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        std::iter::once(&self.key).chain(self.options.iter().copied().flatten())
    }
}

pub trait Probe: Any + Debug + Send + Sync {
    /// An error means that the probe could not see, which is UNPARSEABLE.
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding>;

    /// Whether the last reading was OK only for a short while, so that `every` must not prolong it.
    fn is_provisional(&self, _record: &Record) -> bool {
        false
    }

    /// How long past its deadline it may take to end by itself, before its thread is abandoned.
    fn time_to_end(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether it could take another check's command for the process that it looks for.
    fn may_find_other_checks(&self) -> bool {
        false
    }

    /// The host that it connects to, if it has one.
    fn host(&self) -> Option<Address> {
        None
    }

    /// Lets it amend what `add` is about to write, or warn of it. An error refuses the check.
    fn review(&self, _draft: &mut Draft, _context: &Context) -> anyhow::Result<()> {
        Ok(())
    }

    /// What `add` should say after a first try that gave this verdict.
    fn hint(&self, _draft: &Draft, _verdict: Verdict) -> Option<String> {
        None
    }

    /// If its hint leads up to another `add`, the flags that this needs besides those typed.
    fn hinted_flags(&self) -> Option<&'static [&'static str]> {
        None
    }
}

/// A check that `add` is about to write.
pub struct Draft {
    pub keys: Table,
    pub warnings: Vec<String>,
}
