//! Every stored document starts with the version of its own format, and is migrated on reading.

use std::path::Path;

use anyhow::bail;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Rewrites a document as the next version would have stored it.
pub type Migration = fn(&mut Value) -> anyhow::Result<()>;

pub trait Document: DeserializeOwned {
    /// From version 1 on. This build writes the version that the last of them leads to.
    const MIGRATIONS: &[Migration] = &[];
}

pub enum Stored<T> {
    Missing,
    Good(T),
    Newer(NewerVersion),
    Damaged { bytes: Vec<u8>, cause: String },
}

pub struct NewerVersion(u64);

impl<T: Document> Stored<T> {
    pub fn from_bytes(bytes: Option<Vec<u8>>) -> Self {
        let Some(bytes) = bytes else { return Self::Missing };
        Self::parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
            .unwrap_or_else(|error| Self::Damaged { cause: format!("{error:#}"), bytes })
    }

    pub fn good(self) -> Option<T> {
        match self {
            Self::Good(document) => Some(document),
            _ => None,
        }
    }

    /// For a reader that mends nothing. The error says that `mender` will keep a damaged `file` aside.
    pub fn usable(self, file: &Path, mender: &str) -> anyhow::Result<Option<T>> {
        match self {
            Self::Missing => Ok(None),
            Self::Good(document) => Ok(Some(document)),
            Self::Newer(version) => bail!(version.explain(file)),
            Self::Damaged { cause, .. } => {
                bail!("{} is damaged ({cause}): {mender} keeps it aside", file.display())
            }
        }
    }

    fn parse(json: &[u8]) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let Header { version } = serde_json::from_slice(json)?;
        let done = usize::try_from(version)?.saturating_sub(1);
        Ok(match T::MIGRATIONS.get(done..) {
            None => Self::Newer(NewerVersion(version)),
            Some([]) => Self::Good(serde_json::from_slice(json)?),
            Some(migrations) => {
                let mut document: Value = serde_json::from_slice(json)?;
                for (next, migrate) in (version + 1..).zip(migrations) {
                    migrate(&mut document)?;
                    document["version"] = next.into();
                }
                Self::Good(serde_json::from_value(document)?)
            }
        })
    }
}

impl NewerVersion {
    pub fn explain(&self, file: &Path) -> String {
        format!(
            "format version {} is from a newer trackt-health: upgrade, or move away {}",
            self.0,
            file.display()
        )
    }
}
