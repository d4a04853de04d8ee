//! What a log has said within its `hold`, and the reading that this gives. It does no I/O.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::excerpt::{Excerpt, Room};
use super::filter::{QUOTED_LINES, Tally};
use crate::base::moment::{Moment, span};
use crate::base::transcript::Transcript;
use crate::base::verdict::{Reading, Verdict};
use crate::base::{redact, text};

const QUOTE_LIMIT: usize = 300;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    matches: Option<Matches>,
    /// When some new text was last given up unread, and why.
    skipped_at: Option<Moment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    skipped_because: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Matches {
    count: u64,
    /// With no secret, the newest first.
    latest: Vec<String>,
    /// When we read the newest.
    at: Moment,
    #[serde(default)]
    excerpt: Transcript,
    #[serde(default)]
    room: Room,
}

impl Trouble {
    /// What is left of it at `now`.
    pub fn held(&self, now: Moment, hold: Duration) -> Self {
        // In either direction, or a clock that is set back would stretch the hold.
        let matches = self.matches.clone().filter(|matches| now.apart(matches.at) < hold);
        match self.skipped_at {
            Some(at) if now.apart(at) < hold => Self { matches, ..self.clone() },
            _ => Self { matches, ..Self::default() },
        }
    }

    /// The tally that a run starts with. It has no line yet, but goes on with the excerpt.
    pub fn empty_tally(&self) -> Tally {
        let Some(matches) = &self.matches else { return Tally::default() };
        Tally { excerpt: Excerpt::resume(&matches.excerpt, matches.room), ..Tally::default() }
    }

    pub fn after(mut self, tally: &Tally, now: Moment) -> Self {
        if tally.count > 0 {
            let matches = self.matches.get_or_insert_default();
            for line in &tally.latest {
                matches.latest.insert(0, redact::quote(&text::decode(line), QUOTE_LIMIT));
            }
            matches.latest.truncate(QUOTED_LINES);
            matches.count += tally.count;
            matches.at = now;
        }
        if let Some(matches) = &mut self.matches
            && (tally.count > 0 || tally.excerpt.room() != matches.room)
        {
            matches.excerpt = tally.excerpt.transcript();
            matches.room = tally.excerpt.room();
        }
        if let Some(cause) = &tally.lost {
            self.skipped_because = Some(redact::quote(cause, QUOTE_LIMIT));
            self.skipped_at = Some(now);
        }
        self
    }

    /// `is_behind` says that the log has text which is still to be read.
    pub fn reading(&self, log: &str, hold: Duration, is_behind: bool) -> Reading {
        let mut unread = Vec::new();
        if is_behind {
            unread.push(format!(
                "{log} has more new text than one run can read, so the next goes on"
            ));
        }
        if self.skipped_at.is_some() {
            unread.push(format!("some lines of {log} were not searched"));
            unread.extend(self.skipped_because.clone());
        }
        match &self.matches {
            Some(Matches { count, latest, excerpt, .. }) => {
                let lines = text::count(*count as usize, "matching line");
                let reasons = [vec![format!("{lines} in {log}")], latest.clone(), unread].concat();
                Reading { output: excerpt.clone(), ..Reading::with_reasons(Verdict::Down, reasons) }
            }
            None if !unread.is_empty() => Reading::with_reasons(Verdict::Degraded, unread),
            None => Reading::new(
                Verdict::Ok,
                format!("no new line in {log} matched within {}", span(hold)),
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::moment::{DAY, HOUR, MINUTE};

    #[test]
    fn trouble_is_held_until_an_hour_has_brought_no_more() {
        let mut trouble = Trouble::default();
        for (minute, lines, has_skipped, wanted) in [
            (0, "a b", false, "DOWN 2 matching lines in L; b; a"),
            (59, "c d", false, "DOWN 4 matching lines in L; d; c; b"),
            (
                118,
                "",
                true,
                "DOWN 4 matching lines in L; d; c; b; some lines of L were not searched; no xz",
            ),
            (119, "", false, "DEGRADED some lines of L were not searched; no xz"),
            (178, "", false, "OK"),
            (900, "TOKEN=hush", false, "DOWN 1 matching line in L; TOKEN=[hidden]"),
            (200, "", false, "OK"),
        ] {
            let mut tally =
                Tally { lost: has_skipped.then(|| "no xz".to_owned()), ..Tally::default() };
            for line in lines.split_whitespace() {
                tally.add(line.as_bytes(), true);
            }
            let now = Moment::default().plus(DAY + minute * MINUTE);
            trouble = trouble.held(now, HOUR).after(&tally, now);
            let Reading { verdict, reasons, .. } = trouble.reading("L", HOUR, false);
            assert!(format!("{verdict} {reasons}").starts_with(wanted), "{minute}: {reasons}");
        }
    }
}
