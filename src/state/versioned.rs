//! Every stored document starts with the version of its format.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub u64);

impl Default for Version {
    /// The format that this build writes.
    fn default() -> Self {
        Self(1)
    }
}

pub enum Stored<T> {
    Missing,
    Good(T),
    Newer(Version),
    Damaged { bytes: Vec<u8>, cause: String },
}

impl<T: DeserializeOwned> Stored<T> {
    pub fn from_bytes(bytes: Option<Vec<u8>>) -> Self {
        #[derive(Deserialize)]
        struct Header {
            version: Version,
        }
        let Some(bytes) = bytes else { return Self::Missing };
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let parsed = serde_json::from_slice(json).and_then(|Header { version }| {
            if version > Version::default() {
                Ok(Self::Newer(version))
            } else {
                serde_json::from_slice(json).map(Self::Good)
            }
        });
        parsed.unwrap_or_else(|error| Self::Damaged { cause: error.to_string(), bytes })
    }

    pub fn good(self) -> Option<T> {
        match self {
            Self::Good(document) => Some(document),
            _ => None,
        }
    }
}

impl Version {
    pub fn too_new(self, file: &std::path::Path) -> String {
        format!(
            "format version {} is from a newer trackt-health: upgrade, or move away {}",
            self.0,
            file.display()
        )
    }
}
