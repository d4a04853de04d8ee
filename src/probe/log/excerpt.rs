//! The matching lines with the lines that follow them, for `show`. The cause of an error is often
//! at the end of a traceback, in a line that does not match.

use serde::{Deserialize, Serialize};

use crate::base::transcript::{StreamEnd, Transcript};

/// The room after each match. Both parts fit in a transcript together.
const AFTER_A_MATCH: Room = Room { frames: 8 * 1024, others: 4 * 1024 };
/// The room that even a short line takes, unless it is indented. So about 40 of them are kept.
const LEAST_COST: usize = 100;
const GAP: &[u8] = "[…]\n".as_bytes();

/// How many more bytes are kept of the lines after a match.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Room {
    /// For indented lines. They have their own room, so that the cause is kept however deep the
    /// stack above it is.
    frames: usize,
    /// For all other lines. The excerpt ends when this is used up.
    others: usize,
}

#[derive(Clone, Default)]
pub struct Excerpt {
    text: StreamEnd,
    room: Room,
    /// Whether lines were left out since the last one that was kept.
    has_gap: bool,
}

impl Excerpt {
    /// Goes on from an earlier run, which may have come in the middle of a traceback.
    pub fn resume(earlier: &Transcript, room: Room) -> Self {
        let mut text = StreamEnd::default();
        text.add(earlier.as_str().as_bytes());
        Self { text, room, has_gap: room.others == 0 }
    }

    pub fn add_match(&mut self, line: &[u8]) {
        self.keep(line);
        self.room = AFTER_A_MATCH;
    }

    pub fn add_other(&mut self, line: &[u8]) {
        if self.room.others == 0 {
            self.has_gap = true;
            return;
        }
        let (room, cost) = match line.first() {
            Some(b' ' | b'\t') => (&mut self.room.frames, line.len() + 1),
            _ => (&mut self.room.others, LEAST_COST.max(line.len() + 1)),
        };
        let fits = cost <= *room;
        *room = room.saturating_sub(cost);
        if fits {
            self.keep(line);
        } else {
            self.has_gap = true;
        }
    }

    pub fn room(&self) -> Room {
        self.room
    }

    pub fn transcript(&self) -> Transcript {
        Transcript::of_end(&self.text)
    }

    fn keep(&mut self, line: &[u8]) {
        if self.has_gap && self.text.length() > 0 {
            self.text.add(GAP);
        }
        self.has_gap = false;
        self.text.add(&[line, b"\n"].concat());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt_of(log: &str) -> String {
        let mut excerpt = Excerpt::default();
        for line in log.lines() {
            if line.starts_with("ERROR") {
                excerpt.add_match(line.as_bytes());
            } else {
                excerpt.add_other(line.as_bytes());
            }
        }
        excerpt.transcript().to_string()
    }

    #[test]
    fn only_so_many_lines_follow_a_match() {
        let log = format!("before\nERROR 1\n{}ERROR 2\n", "fine\n".repeat(500));
        assert_eq!(excerpt_of(&log), format!("ERROR 1\n{}[…]\nERROR 2\n", "fine\n".repeat(40)));
    }

    #[test]
    fn the_cause_outlasts_a_deep_stack_and_long_lines_after_it() {
        let stack = "\tat org.example.Shop.pay(Shop.java:1)\n".repeat(2000);
        let chatter = format!("{}\n", "word ".repeat(200)).repeat(100);
        let excerpt = excerpt_of(&format!("ERROR\n{stack}Caused by: no disk\n{chatter}"));
        assert!(excerpt.starts_with("ERROR\n    at org"), "{excerpt}");
        assert!(excerpt.contains("[…]\nCaused by: no disk\n"), "{excerpt}");
    }
}
