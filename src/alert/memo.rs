//! What a probe remembers from one run to the next. A memo must stay the same while nothing
//! happens, or every run would have to write the state.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It holds any JSON, so that a memo in an unexpected shape cannot make the state unreadable. Only
/// its probe knows what it means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Memo(Value);

/// A probe's own type of memo. A field that is added later needs `#[serde(default)]`.
pub trait Remembered: Serialize + DeserializeOwned {
    /// It is stored as `{"TAG": …}`.
    const TAG: &str;
}

impl Memo {
    pub fn of<T: Remembered>(remembered: &T) -> serde_json::Result<Self> {
        Ok(Self(Value::from_iter([(T::TAG, serde_json::to_value(remembered)?)])))
    }

    /// `None` for another probe's memo, and for one that cannot be read.
    pub fn read<T: Remembered>(&self) -> Option<T> {
        T::deserialize(self.0.get(T::TAG)?).ok()
    }
}
