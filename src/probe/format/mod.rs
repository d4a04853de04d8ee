//! Runs a check's command and reads its output. The format is never guessed: a script that a
//! power cut truncated prints nothing and exits 0.

mod exit;
mod json;
mod nagios;

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use super::Deadline;
use crate::config::Format;
use crate::os::CommandLine;
use crate::os::command::{self, Captured, Finished, OUTPUT_LIMIT, PastLimit, Termination};
use crate::text;
use crate::verdict::Reading;

const LAST_LINES: usize = 3;

/// A command that exited by itself.
struct Output {
    code: i32,
    stdout: Captured,
    stderr: Captured,
}

pub fn run(command: &CommandLine, format: &Format, home: &Path, deadline: Deadline) -> Reading {
    let mut process = command.prepare(home);
    let program = Path::new(process.get_program()).to_owned();
    let past_limit =
        if matches!(format, Format::Json(_)) { PastLimit::Stop } else { PastLimit::Discard };
    let Finished { ending, stdout, stderr } =
        match command::run(&mut process, deadline.at(), past_limit) {
            Ok(finished) => finished,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Reading::unparseable(not_found(&program));
            }
            Err(error) => {
                return Reading::unparseable(format!(
                    "could not start {}: {error}",
                    program.display()
                ));
            }
        };
    let status = match ending {
        Termination::Exited(status) => status,
        Termination::TimedOut => return deadline.missed(),
        Termination::Flooded => {
            return Reading::unparseable(format!(
                "its output passed the limit of {} MiB",
                OUTPUT_LIMIT >> 20
            ));
        }
    };
    let Some(code) = status.code() else {
        return Reading::unparseable(format!("killed by signal {}", status.signal().unwrap_or(0)));
    };
    let output = Output { code, stdout, stderr };
    match format {
        Format::Json(rules) => json::read(&output, rules),
        Format::Nagios => nagios::read(&output),
        Format::Exit => exit::read(&output),
    }
}

fn not_found(program: &Path) -> String {
    if program.is_relative() {
        format!(
            "{} was not found on PATH ({})",
            program.display(),
            std::env::var("PATH").unwrap_or_default()
        )
    } else if program.exists() {
        format!(
            "the interpreter on the #! line of {} was not found: is the file saved with CRLF?",
            program.display()
        )
    } else {
        format!("{} was not found", program.display())
    }
}

impl Output {
    /// The exit code in words. A shell passes on its command's death by signal as 128 and more.
    fn ending(&self) -> String {
        match self.code {
            code @ 129..=192 => format!("exit {code}, as if killed by signal {}", code - 128),
            code => format!("exit {code}"),
        }
    }
}

/// The last few lines of a stream, as one.
fn end_of(stream: &Captured) -> String {
    let text = text::decode(&stream.tail);
    let lines: Vec<String> =
        text.lines().map(text::one_line).filter(|line| !line.is_empty()).collect();
    let first = lines.len().saturating_sub(LAST_LINES);
    let starts_mid_line = first == 0 && stream.length > stream.tail.len();
    format!("{}{}", if starts_mid_line { "…" } else { "" }, lines[first..].join(" "))
}

#[cfg(test)]
impl Output {
    fn of(stdout: &[u8], code: i32) -> Self {
        let stdout =
            Captured { head: stdout.to_vec(), tail: stdout.to_vec(), length: stdout.len() };
        Self { code, stdout, stderr: Captured::default() }
    }
}
