//! A command that exits 0 and prints nothing may be content, or a power cut may have emptied it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::alert::memo::Remembered;
use crate::base::keys::values;
use crate::probe::common::format::Output;
use crate::probe::process::interpreter;
use crate::sys::{CommandLine, files};

/// What a plugin does when all is well.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Habit {
    Prints,
    IsSilent,
}

impl Remembered for Habit {
    const TAG: &str = "plugin";
}

impl Habit {
    /// One that is known to be silent when all is well may print when it fails.
    pub fn after(known: Option<Self>, output: &Output) -> Option<Self> {
        match (output.is_silent(), output.code) {
            (false, 0) => Some(Self::Prints),
            (false, _) => known.or(Some(Self::Prints)),
            (true, 0) => known.or(Some(Self::IsSilent)),
            (true, _) => known,
        }
    }
}

/// The program or the script that the line runs, if that file is empty.
pub fn empty_script(line: &CommandLine, home: &Path) -> Option<PathBuf> {
    let words = match line {
        CommandLine::Shell(line) => shlex::split(line)?,
        CommandLine::Direct { program, arguments } => {
            [&[program.to_str()?.to_owned()], arguments.as_slice()].concat()
        }
    };
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let path = match (interpreter::script(&words), *words.first()?) {
        (None, program) if !program.contains('/') => files::find_on_path(program)?,
        (script, program) => values::resolve(script.unwrap_or(program), home),
    };
    path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0).then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plugin_that_was_seen_content_in_silence_may_print_just_its_faults() {
        let habit = |runs: &[(&str, i32)]| {
            let outputs = runs.iter().map(|&(text, code)| Output::of(text.as_bytes(), code));
            outputs.fold(None, |known, output| Habit::after(known, &output))
        };
        assert_eq!(habit(&[("", 0), ("CRITICAL", 2), ("\n", 0)]), Some(Habit::IsSilent));
        assert_eq!(habit(&[("", 0), ("OK", 0), ("", 0)]), Some(Habit::Prints));
        assert_eq!(habit(&[("", 2), ("CRITICAL", 2), ("", 0)]), Some(Habit::Prints));
    }
}
