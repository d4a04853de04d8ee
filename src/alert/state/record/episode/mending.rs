//! How long each part has read better than it counts as.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::moment::Moment;
use crate::base::verdict::{Parts, Verdict};

/// By the part's name. A part that reads as it counts has no entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Mending(BTreeMap<String, Better>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Better {
    since: Moment,
    /// Since when it has not failed at all.
    gone_since: Option<Moment>,
}

impl Mending {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn follow(&mut self, counted: &Parts, seen: &Parts, now: Moment) {
        let better = counted.iter().filter_map(|(name, part)| {
            let (verdict, earlier) = (seen.verdict_of(name), self.0.get(name));
            let better = Better {
                since: earlier.map_or(now, |it| it.since),
                gone_since: (!verdict.is_bad())
                    .then(|| earlier.and_then(|it| it.gone_since).unwrap_or(now)),
            };
            (verdict.rank() < part.verdict().rank()).then(|| (name.to_owned(), better))
        });
        self.0 = better.collect();
    }

    /// The worst that a part can have been within the last `length`.
    pub fn worst_within(&self, length: Duration, name: &str, now: Moment) -> Verdict {
        let has_lasted = |since: Moment| now.apart(since) >= length;
        match self.0.get(name) {
            Some(better) if better.gone_since.is_some_and(has_lasted) => Verdict::Ok,
            Some(better) if has_lasted(better.since) => Verdict::Degraded,
            _ => Verdict::Down,
        }
    }

    pub fn times_mut(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.0.values_mut().flat_map(|it| it.gone_since.iter_mut().chain([&mut it.since]))
    }
}
