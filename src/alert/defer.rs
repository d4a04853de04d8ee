//! What `job`, `report` and `check` leave to the timer's next run, which never defers anything.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::due::Due;
use super::ledger::Ledger;
use super::record::Record;
use super::state::State;
use crate::base::moment::{MINUTE, Moment};

/// So many messages within a minute are a burst.
pub(super) const BURST: usize = 3;

/// Who is about to send.
pub enum Sender {
    /// A timer run, or any command while the timer is not running.
    Timer,
    Check,
    /// `job` or `report`, with the checks that it has just changed. A job must not wait on a channel
    /// for the sake of anything else.
    Wrapper {
        changed: BTreeSet<String>,
    },
}

impl Sender {
    /// Why it leaves this notification to the timer, if it does.
    pub fn defers(&self, due: &Due, ledger: &Ledger, now: Moment) -> Option<&'static str> {
        match self {
            Self::Timer => None,
            Self::Wrapper { changed } if !due.changed().any(|name| changed.contains(name)) => {
                Some("this command changed nothing")
            }
            _ => {
                is_in_burst(due, ledger, now).then_some("it has had three messages within a minute")
            }
        }
    }
}

/// Once one change waits for the timer, later ones wait too, so that they go in one message.
fn is_in_burst(due: &Due, ledger: &Ledger, now: Moment) -> bool {
    let waiting = due.changed().filter_map(|name| Some(ledger.unsent.get(name)?.since));
    waiting.chain([now]).any(|time| had_burst_at(ledger, time))
}

/// Whether the channel's last messages were a burst, within a minute of `time`.
pub fn had_burst_at(ledger: &Ledger, time: Moment) -> bool {
    let is_close = |time: Moment| ledger.recent.iter().all(|sent| time.apart(*sent) < MINUTE);
    ledger.recent.len() >= BURST && ledger.recent.iter().copied().all(is_close) && is_close(time)
}

/// All about the checks in trouble that can make a notification due at once.
pub struct Standing(BTreeMap<String, Value>);

impl Standing {
    pub fn of(state: &State) -> Self {
        let gist = |record: &Record| {
            let trouble = record.audible();
            let flags =
                [record.is_flapping(), record.is_escalated(), record.is_acked(), trouble.unchecked];
            json!([trouble.verdict, trouble.parts.ranks(), record.edition(), flags])
        };
        let troubled = state.alerting().filter(|(_, record)| record.in_trouble());
        Self(troubled.map(|(name, record)| (name.clone(), gist(record))).collect())
    }

    pub fn changed_in(&self, state: &State) -> BTreeSet<String> {
        let (before, Self(after)) = (&self.0, Self::of(state));
        let names = before.keys().chain(after.keys());
        names.filter(|name| before.get(*name) != after.get(*name)).cloned().collect()
    }
}
