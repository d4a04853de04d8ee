//! The end of what a check printed. The cause is often above the lines that its reasons quote.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

/// Bytes that are kept.
pub const TRANSCRIPT_LIMIT: usize = 16 * 1024;
const CUT_LINE: &str = "[earlier output is cut]\n";

/// Printable lines, within the limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Transcript(String);

impl Transcript {
    /// Of the last bytes of an output that was `length` bytes in all.
    pub fn of_end(end: &[u8], length: usize) -> Self {
        let whole = text::printable_lines(&text::decode(end));
        if whole.is_empty() || (length <= end.len() && whole.len() <= TRANSCRIPT_LIMIT) {
            return Self(whole);
        }
        let earliest = whole.len().saturating_sub(TRANSCRIPT_LIMIT - CUT_LINE.len());
        let start = (earliest..).find(|&at| whole.is_char_boundary(at)).unwrap_or(whole.len());
        Self(format!("{CUT_LINE}{}", &whole[start..]))
    }

    pub fn of(output: &[u8]) -> Self {
        Self::of_end(output, output.len())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_their_indentation_are_kept_and_controls_are_not() {
        let raw = b"\n\x1b[31mError\x1b[0m\r\n\tat main\n\n10%\r20%\x07\xff\n\n";
        assert_eq!(Transcript::of(raw).as_str(), "Error\n    at main\n\n10%\n20%\u{fffd}\n");
        assert!(Transcript::of(b" \n\x1b[0m\n").is_empty());
    }

    #[test]
    fn the_end_is_kept_and_a_cut_is_marked() {
        let long = Transcript::of(("€".repeat(TRANSCRIPT_LIMIT) + "\nlast").as_bytes());
        assert!((TRANSCRIPT_LIMIT - 3..=TRANSCRIPT_LIMIT).contains(&long.as_str().len()));
        assert!(long.as_str().starts_with(CUT_LINE) && long.as_str().ends_with("€\nlast\n"));
        assert_eq!(Transcript::of(long.as_str().as_bytes()), long);
        assert_eq!(Transcript::of_end(b"end", 99).to_string(), format!("{CUT_LINE}end\n"));
    }
}
