//! What a log has said within its `hold`, and the reading that this gives. It does no I/O.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::filter::{QUOTED_LINES, Tally};
use crate::moment::{Moment, span};
use crate::verdict::{Reading, Verdict};
use crate::{redact, text};

const QUOTE_LIMIT: usize = 300;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    matches: Option<Matches>,
    skipped_at: Option<Moment>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Matches {
    count: u64,
    /// With no secret, the newest first.
    latest: Vec<String>,
    /// When we read the newest.
    at: Moment,
}

impl Trouble {
    pub fn after(&self, tally: &Tally, now: Moment, hold: Duration) -> Self {
        // In either direction, or a clock that is set back would stretch the hold.
        let is_held = |at: Moment| now.apart(at) < hold;
        let mut matches = self.matches.clone().filter(|matches| is_held(matches.at));
        if tally.count > 0 {
            let Matches { count, latest, .. } = matches.unwrap_or_default();
            let new = tally.latest.iter().map(|it| redact::quote(&text::decode(it), QUOTE_LIMIT));
            let latest = new.rev().chain(latest).take(QUOTED_LINES).collect();
            matches = Some(Matches { count: count + tally.count, latest, at: now });
        }
        let skipped_earlier = self.skipped_at.filter(|&at| is_held(at));
        Self { matches, skipped_at: tally.has_skipped.then_some(now).or(skipped_earlier) }
    }

    pub fn reading(&self, log: &str, hold: Duration) -> Reading {
        let skipped =
            format!("{log} grew too fast to be read, so only its newest lines were judged");
        let skipped = self.skipped_at.map(|_| skipped);
        match (&self.matches, skipped) {
            (Some(Matches { count, latest, .. }), skipped) => {
                let lines = text::count(*count as usize, "matching line");
                let reasons = [format!("{lines} in {log}")].into_iter().chain(latest.clone());
                Reading::with_reasons(Verdict::Down, reasons.chain(skipped))
            }
            (None, Some(skipped)) => Reading::new(Verdict::Degraded, skipped),
            (None, None) => Reading::new(
                Verdict::Ok,
                format!("no new line in {log} matched within {}", span(hold)),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::moment::{DAY, HOUR, MINUTE};

    #[test]
    fn trouble_is_held_until_an_hour_has_brought_no_more() {
        let mut trouble = Trouble::default();
        for (minute, lines, has_skipped, wanted) in [
            (0, "a b", false, "DOWN 2 matching lines in L; b; a"),
            (59, "c d", false, "DOWN 4 matching lines in L; d; c; b"),
            (118, "", true, "DOWN 4 matching lines in L; d; c; b; L grew too fast"),
            (119, "", false, "DEGRADED L grew too fast"),
            (178, "", false, "OK"),
            (900, "TOKEN=hush", false, "DOWN 1 matching line in L; TOKEN=[hidden]"),
            (200, "", false, "OK"),
        ] {
            let mut tally = Tally { has_skipped, ..Tally::default() };
            lines.split_whitespace().for_each(|line| tally.add(line.as_bytes()));
            trouble = trouble.after(&tally, Moment::default().plus(DAY + minute * MINUTE), HOUR);
            let Reading { verdict, reasons, .. } = trouble.reading("L", HOUR);
            assert!(format!("{verdict} {reasons}").starts_with(wanted), "{minute}: {reasons}");
        }
    }
}
