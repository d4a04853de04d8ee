//! How the source of an answer ended: a command's exit, or a response's status.

use crate::base::verdict::{Reading, Verdict};

pub struct Ending {
    /// Content that says OK is believed only after a good ending.
    pub is_good: bool,
    /// Such as `exit 3` or `status 503`.
    pub words: String,
    /// A response has none.
    pub exit_code: Option<i32>,
    /// What the source said apart from its answer. It is quoted if the answer cannot be read.
    pub complaint: String,
}

impl Ending {
    pub fn new(is_good: bool, words: impl Into<String>) -> Self {
        Self { is_good, words: words.into(), exit_code: None, complaint: String::new() }
    }

    pub(super) fn unreadable(&self, cause: &str) -> Reading {
        Reading::with_reasons(Verdict::Unparseable, [cause, &self.complaint])
    }
}
