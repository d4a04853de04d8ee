//! Printing. anstream drops the colours unless the stream is a terminal. A failed write is
//! ignored: output that goes to a full disk must not end a run.

use std::fmt::{self, Display};
use std::io::Write;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::base::names::UnknownName;
use crate::base::text;
use crate::base::verdict::Verdict;

pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Starts every warning and error. In a mail from cron, it tells ours from the job's.
const PREFIX: &str = "trackt-health: ";

pub fn say(line: impl Display) {
    let _ = writeln!(anstream::stdout(), "{line}");
}

pub fn warn(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{PREFIX}{}", text::one_line(&message.to_string()));
}

pub fn say_json(document: &impl Serialize) -> anyhow::Result<()> {
    say(serde_json::to_string(document)?);
    Ok(())
}

pub fn style_of(verdict: Option<Verdict>) -> Style {
    match verdict {
        None => DIM,
        Some(Verdict::Ok) => GOOD,
        Some(Verdict::Degraded) => DOUBTFUL,
        Some(Verdict::Down | Verdict::Unparseable) => BAD,
    }
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn verdict(verdict: Verdict) -> String {
    paint(style_of(Some(verdict)), verdict)
}

/// Prints indented rows with their columns lined up.
pub fn table<const COLUMNS: usize>(rows: impl IntoIterator<Item = [String; COLUMNS]>) {
    let rows: Vec<_> = rows.into_iter().collect();
    let width =
        |cell: &str| anstream::adapter::strip_str(cell).map(|part| part.width()).sum::<usize>();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    for row in &rows {
        let cells = row.iter().zip(widths).filter(|&(_, wide)| wide > 0);
        let line: String = cells
            .flat_map(|(cell, wide)| {
                ["  ".to_owned(), cell.clone(), " ".repeat(wide - width(cell))]
            })
            .collect();
        say(line.trim_end());
    }
}

/// How a command ends.
pub type Exit = anyhow::Result<ExitCode>;

/// The exit code of wrong usage, which is also clap's.
const WRONG_USAGE: u8 = 2;

#[derive(Debug)]
struct WrongUsage(String);

impl Display for WrongUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongUsage {}

pub fn wrong_usage(message: impl Display) -> anyhow::Error {
    WrongUsage(message.to_string()).into()
}

/// Prints why a command has failed, and gives its exit code.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    warn(format!("{error:#}"));
    if error.is::<WrongUsage>() || error.is::<UnknownName>() {
        WRONG_USAGE.into()
    } else {
        ExitCode::FAILURE
    }
}

/// Prints what clap has to say of a command line: a mistake, or the help or the version.
pub fn refuse_arguments(error: &clap::Error) -> ExitCode {
    let text = error.to_string();
    match text.strip_prefix("error: ") {
        Some(mistake) => drop(write!(anstream::stderr(), "{PREFIX}{mistake}")),
        None => drop(error.print()),
    }
    if error.use_stderr() { WRONG_USAGE.into() } else { ExitCode::SUCCESS }
}

pub fn exit_if(failed: bool) -> ExitCode {
    if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
