//! New words under an old verdict.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::moment::{HOUR, Moment};
use crate::base::text;
use crate::base::verdict::Reasons;

/// How often reasons that differ only in their numbers are logged.
const NUMBERS_EVERY: Duration = HOUR;

/// A probe's reasons drift, but a script that calls `report` chooses
/// its words, and new ones may describe a second fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Wording {
    /// How many times new words have been let through. A channel is notified if it was sent another
    /// edition.
    pub edition: u32,
    /// New words wait for the episode's budget.
    pub is_held: bool,
    /// What the log last said, and when, if the reasons have changed since the last transition.
    pub logged: Option<(Reasons, Moment)>,
}

impl Wording {
    /// The line of a transition has the present words.
    pub fn restart(&mut self) {
        *self = Self { edition: self.edition, ..Self::default() };
    }

    /// Returns whether `reasons` are to be logged. `earlier` are the ones that they replace, with the
    /// time of the verdict.
    pub fn follow(&mut self, earlier: (Reasons, Moment), reasons: &Reasons, now: Moment) -> bool {
        if self.logged.is_none() && earlier.0 == *reasons {
            return false;
        }
        let (logged, at) = self.logged.get_or_insert(earlier);
        let is_new = !text::differ_only_in_numbers(&logged.to_string(), &reasons.to_string());
        let is_due = is_new || (logged != reasons && now.apart(*at) >= NUMBERS_EVERY);
        if is_due {
            self.logged = Some((reasons.clone(), now));
        }
        self.is_held |= is_new;
        is_due
    }
}
