//! The end of a job's output, in bounded memory.

use crate::os::command::keep_end;
use crate::text;
use crate::transcript::{TRANSCRIPT_LIMIT, Transcript};

const LAST_LINES: usize = 3;
const LONGEST_LINE: usize = 300;
const STDERR_LIMIT: usize = 1024;

#[derive(Clone, Default)]
pub struct Tail {
    /// Both streams, in the order in which they were read.
    both: Vec<u8>,
    length: usize,
    stderr: Vec<u8>,
    /// Why some output did not reach its file.
    pub write_failure: Option<String>,
}

impl Tail {
    pub(super) fn add(&mut self, chunk: &[u8]) {
        self.length = self.length.saturating_add(chunk.len());
        keep_end(&mut self.both, chunk, TRANSCRIPT_LIMIT);
    }

    pub(super) fn add_from_stderr(&mut self, chunk: &[u8]) {
        self.add(chunk);
        keep_end(&mut self.stderr, chunk, STDERR_LIMIT);
    }

    pub(super) fn transcript(&self) -> Transcript {
        Transcript::of_end(&self.both, self.length)
    }

    /// A program often flushes its stdout after its last complaint, so that one is always among them.
    pub(super) fn last_lines(&self) -> Vec<String> {
        let mut lines = last_lines(&self.both);
        let complaint = last_lines(&self.stderr).pop();
        if let Some(complaint) = complaint.filter(|complaint| !lines.contains(complaint)) {
            lines.insert(0, complaint);
        }
        lines
    }
}

fn last_lines(output: &[u8]) -> Vec<String> {
    let output = text::decode(output);
    let backwards = output.rsplit(['\n', '\r']).map(text::one_line).filter(|line| !line.is_empty());
    let mut lines: Vec<String> =
        backwards.take(LAST_LINES).map(|line| text::shorten(&line, LONGEST_LINE)).collect();
    lines.reverse();
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_is_quoted_however_much_follows_it() {
        let mut tail = Tail::default();
        tail.add_from_stderr(b"warning\nno such table\n");
        tail.add(&b"row\n".repeat(TRANSCRIPT_LIMIT));
        tail.add(b"10%\r\x1b[1m20%\r\n\n");
        assert_eq!(tail.last_lines(), ["no such table", "row", "10%", "20%"]);
        assert_eq!(tail.both.len(), TRANSCRIPT_LIMIT);
    }
}
