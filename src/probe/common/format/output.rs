//! What a command left behind.

use super::ending::Ending;
use crate::base::transcript::LONGEST_QUOTED_STDOUT;
use crate::base::{redact, text};
use crate::sys::command::{Captured, QUOTED_END};

const LAST_LINES: usize = 3;
pub const QUOTE_LIMIT: usize = 120;

/// A command that exited by itself.
pub struct Output {
    pub code: i32,
    /// Whether the code is one of the check's `ok_exit`.
    pub is_success: bool,
    pub stdout: Captured,
    pub stderr: Captured,
}

impl Output {
    pub fn is_silent(&self) -> bool {
        self.stdout.head.trim_ascii().is_empty()
    }

    /// The last JSON object, past whatever a shell's startup files printed.
    pub fn last_json(&self) -> Option<serde_json::Value> {
        super::json::last_document(&self.stdout.head, &self.ending(), None).ok()
    }

    pub fn ending(&self) -> Ending {
        // A shell passes on its command's death by signal as 128 and more.
        let words = match self.code {
            code @ 129..=192 => format!("exit {code}, as if killed by signal {}", code - 128),
            code => format!("exit {code}"),
        };
        Ending {
            complaint: end_of(&self.stderr),
            exit_code: Some(self.code),
            ..Ending::new(self.is_success, words)
        }
    }
}

/// The last few lines of a stream, as one.
pub fn end_of(stream: &Captured) -> String {
    let end = stream.end.last(QUOTED_END);
    let lines: Vec<String> =
        end.text.lines().map(text::one_line).filter(|line| !line.is_empty()).collect();
    let first = lines.len().saturating_sub(LAST_LINES);
    let starts_mid_line = first == 0 && end.is_cut;
    format!("{}{}", if starts_mid_line { "…" } else { "" }, lines[first..].join(" "))
}

/// A piece of an answer that gave no verdict, unless the answer is long enough to be data. The body
/// of a response is never quoted, since a server may echo our secret in a form that we cannot know.
pub fn quote_from(answer: &str, piece: &str, ending: &Ending) -> String {
    if ending.exit_code.is_none() {
        return format!("{} from the server, not quoted", text::count(answer.len(), "byte"));
    }
    if answer.len() > LONGEST_QUOTED_STDOUT {
        return format!("more than {} KiB, which is not quoted", LONGEST_QUOTED_STDOUT >> 10);
    }
    redact::quote(piece, QUOTE_LIMIT)
}

#[cfg(test)]
impl Output {
    pub fn of(stdout: &[u8], code: i32) -> Self {
        let mut captured = Captured { head: stdout.to_vec(), ..Captured::default() };
        captured.end.add(stdout);
        Self { code, is_success: code == 0, stdout: captured, stderr: Captured::default() }
    }
}
