//! The names of channels, and of the files that we write. Each is stored and shown as the same
//! text.

use std::fmt;

use serde::{Deserialize, Serialize};

pub const HOOK_PREFIX: &str = "notify.";
const TOAST: &str = "toast";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ChannelId {
    /// `[notify.NAME]`.
    Hook(String),
    Toast,
}

/// A file that a run writes, apart from the state itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum OwnFile {
    #[serde(rename = "attention file")]
    Attention,
    #[serde(rename = "attention log")]
    AttentionLog,
    #[serde(rename = "history")]
    History,
    #[serde(rename = "log")]
    AlertsLog,
    #[serde(rename = "metrics")]
    Metrics,
    #[serde(rename = "views")]
    Views,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum FaultId {
    File(OwnFile),
    Channel(ChannelId),
}

impl ChannelId {
    /// The name of the check that reports this channel as failing. The toast has none, since a host
    /// may have no desktop.
    pub fn own_check(&self) -> Option<String> {
        matches!(self, Self::Hook(_)).then(|| self.to_string())
    }
}

impl fmt::Display for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hook(name) => write!(f, "{HOOK_PREFIX}{name}"),
            Self::Toast => f.write_str(TOAST),
        }
    }
}

impl fmt::Display for FaultId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // serde can write a unit variant or a string straight to a formatter.
        self.serialize(f)
    }
}

impl From<ChannelId> for String {
    fn from(id: ChannelId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for ChannelId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.strip_prefix(HOOK_PREFIX) {
            Some(name) => Ok(Self::Hook(name.to_owned())),
            None if text == TOAST => Ok(Self::Toast),
            None => Err(format!("`{text}` is no channel")),
        }
    }
}

impl From<OwnFile> for FaultId {
    fn from(file: OwnFile) -> Self {
        Self::File(file)
    }
}

impl From<&ChannelId> for FaultId {
    fn from(channel: &ChannelId) -> Self {
        Self::Channel(channel.clone())
    }
}
