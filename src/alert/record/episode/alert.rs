//! Trouble that people are to know of. Its escalation and its ack end with it.

use serde::{Deserialize, Serialize};

use super::EASING_TAKES;
use super::mending::Mending;
use crate::alert::record::confirmed::Confirmed;
use crate::alert::record::trouble::Trouble;
use crate::base::moment::{DAY, Moment};
use crate::base::verdict::Parts;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Alert {
    pub trouble: Trouble,
    pub escalated: bool,
    pub ack: Option<Ack>,
    #[serde(default, skip_serializing_if = "Mending::is_empty")]
    pub mending: Mending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Ack {
    /// Any trouble that is worse than this ends the ack. It shrinks as the trouble mends.
    covers: Trouble,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Alert {
    /// A second ack with no note keeps the note of the first.
    pub fn acknowledge(&mut self, note: Option<String>) {
        let note = note.or(self.ack.take().and_then(|earlier| earlier.note));
        self.ack = Some(Ack { covers: self.trouble.audible(), note });
    }

    /// Counts the parts that are new or worse, and forgets those that have been gone for a day.
    pub fn follow_parts(&mut self, seen: &Parts, now: Moment) {
        self.trouble.parts.update(seen);
        self.mending.follow(&self.trouble.parts, seen, now);
        self.trouble.parts.limit(|name| self.mending.worst_within(DAY, name, now));
    }

    /// The trouble without what has been better for an hour. A part that has mended is left out at
    /// once, unless an ack still covers it.
    pub fn eased(&self, confirmed: &Confirmed, now: Moment) -> Trouble {
        let has_lasted = now.apart(confirmed.since()) >= EASING_TAKES;
        let confirmed = confirmed.trouble();
        let mut parts = self.trouble.parts.clone();
        parts.limit(|name| self.mending.worst_within(EASING_TAKES, name, now));
        if self.ack.is_none() {
            parts.retain(|name| confirmed.parts.contains(name));
        }
        parts.update(&confirmed.parts);
        Trouble { parts, ..*if has_lasted { confirmed } else { &self.trouble } }
    }

    /// Ends the ack if the trouble is worse than it covers. Otherwise it stops covering each rank
    /// that has been better for an hour, whether or not the budget lets that improvement count.
    pub fn follow_ack(&mut self, confirmed: &Confirmed, is_flapping: bool, now: Moment) {
        let counted = self.trouble.audible();
        let present = if is_flapping { counted.clone() } else { confirmed.trouble().audible() };
        self.ack.take_if(|ack| present.is_worse_than(&ack.covers));
        let Some(Ack { covers, .. }) = &mut self.ack else { return };
        covers.parts.limit(|name| counted.parts.verdict_of(name));
        // Whoever acks a flapping check expects it to be better and worse by turns.
        if is_flapping {
            return;
        }
        covers.parts.limit(|name| self.mending.worst_within(EASING_TAKES, name, now));
        let verdict = confirmed.trouble().verdict;
        if now.apart(confirmed.since()) >= EASING_TAKES && verdict.rank() < covers.verdict.rank() {
            covers.verdict = verdict;
        }
    }
}
