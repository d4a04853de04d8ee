//! Recognises a log that was trimmed to its last lines, as by `tail -n 1000`.
//!
//! Such a log starts with lines that were the last ones to be read. A command that writes its log
//! anew may end in the same traceback as last time, so the lines are compared one by one.

use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};

use crate::sys::files;

/// How many bytes at each end of a text its outline is made of.
pub const WINDOW: u64 = 64 * 1024;
const MOST_LINES: usize = 500;
/// Fewer lines than this may well be the same message, written again.
const FEWEST_LINES: usize = 5;
/// Characters in the digest of one line.
const DIGEST: usize = 4;

/// Short digests of the first line of a text, and of each of its last lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    first: String,
    last: String,
}

impl Outline {
    /// `start` and `end` are the first and the last [`WINDOW`] bytes of the text.
    pub fn of(start: &[u8], end: &[u8]) -> Self {
        let mut lines = Vec::from_iter(end.split_inclusive(|&byte| byte == b'\n'));
        // The window may start in mid-line.
        let cut = usize::from(end.len() as u64 == WINDOW);
        lines.drain(..cut.max(lines.len().saturating_sub(MOST_LINES)));
        let first = start.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        Self { first: digest(first), last: lines.into_iter().map(digest).collect() }
    }

    /// Where the outlined text ends in `text`, if that starts with what a trimming left of it. Of
    /// several places that fit, the first is taken, so that no line is missed.
    pub fn end_in(&self, mut text: impl BufRead) -> io::Result<Option<u64>> {
        if self.last.len() < FEWEST_LINES * DIGEST {
            return Ok(None);
        }
        let mut position = 0;
        let mut line = Vec::new();
        let mut recent = String::new();
        while text.by_ref().take(WINDOW).read_until(b'\n', &mut line)? > 0 {
            recent += &digest(&line);
            if position == 0 && recent == self.first {
                return Ok(None);
            }
            position += line.len() as u64;
            line.clear();
            recent.drain(..recent.len().saturating_sub(self.last.len()));
            if recent.len() >= FEWEST_LINES * DIGEST && self.last.ends_with(&recent) {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}

fn digest(line: &[u8]) -> String {
    let mut digest = files::digest(line);
    digest.split_off(digest.len() - DIGEST)
}
