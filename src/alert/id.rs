//! The names by which the state knows things. Each is stored and shown as the same text.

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
