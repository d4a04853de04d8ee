//! The end of a job's output, in bounded memory, and how much of it may be repeated.
//!
//! A stdout that stderr does not share may be the job's data, such as the rows of a dump.

use crate::os::command::keep_end;
use crate::text;
use crate::transcript::{TRANSCRIPT_LIMIT, Transcript};

const LAST_LINES: usize = 3;
const LONGEST_LINE: usize = 300;
/// More than a transcript takes, so that a secret at a transcript's first byte is still whole here.
const KEPT: usize = 2 * TRANSCRIPT_LIMIT;
/// A longer stdout is taken for data.
const LONGEST_QUOTED_STDOUT: usize = 64 * 1024;

/// Which of the job's streams a relay carries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
    Both,
}

#[derive(Clone, Default)]
pub struct Tail {
    /// Both streams, in the order in which they were read.
    all: End,
    /// stderr, with stdout if the two are one stream.
    messages: End,
    /// Whether a stdout of its own was read to the end, so that its length is known.
    stdout_is_whole: bool,
}

/// The last bytes of an output, as the job wrote them.
#[derive(Clone, Default)]
struct End {
    bytes: Vec<u8>,
    total_length: usize,
}

impl End {
    fn add(&mut self, chunk: &[u8]) {
        self.total_length = self.total_length.saturating_add(chunk.len());
        keep_end(&mut self.bytes, chunk, KEPT);
    }
}

impl Tail {
    pub(super) fn add(&mut self, stream: Stream, chunk: &[u8]) {
        self.all.add(chunk);
        if stream != Stream::Stdout {
            self.messages.add(chunk);
        }
    }

    pub(super) fn mark_end_of(&mut self, stream: Stream) {
        self.stdout_is_whole |= stream == Stream::Stdout;
    }

    /// What is stored for `show`.
    pub(super) fn transcript(&self) -> Transcript {
        let end = self.storable();
        Transcript::of_end(&end.bytes, end.total_length)
    }

    /// What a notification quotes.
    pub(super) fn last_lines(&self) -> Vec<String> {
        let end = if self.messages.total_length > 0 { &self.messages } else { self.storable() };
        let output = text::decode(&end.bytes);
        let backwards = output.rsplit(['\n', '\r']).map(text::one_line).filter(|it| !it.is_empty());
        let mut lines: Vec<String> =
            backwards.take(LAST_LINES).map(|line| text::shorten(&line, LONGEST_LINE)).collect();
        lines.reverse();
        lines
    }

    fn storable(&self) -> &End {
        let stdout_length = self.all.total_length - self.messages.total_length;
        let is_short = self.stdout_is_whole && stdout_length <= LONGEST_QUOTED_STDOUT;
        if is_short { &self.all } else { &self.messages }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_lines_are_quoted_from_bounded_memory() {
        let mut tail = Tail::default();
        tail.add(Stream::Both, &b"file\n".repeat(KEPT));
        tail.add(Stream::Both, b"10%\r\x1b[1m20%\r\n\n");
        assert_eq!(tail.last_lines(), ["file", "10%", "20%"]);
        assert_eq!((tail.all.bytes.len(), tail.messages.bytes.len()), (KEPT, KEPT));
    }

    #[test]
    fn a_stdout_of_unknown_length_is_not_repeated() {
        let mut tail = Tail::default();
        tail.add(Stream::Stdout, b"row\n");
        assert!(tail.last_lines().is_empty() && tail.transcript().is_empty());
        tail.mark_end_of(Stream::Stdout);
        assert_eq!(tail.last_lines(), ["row"]);
    }
}
