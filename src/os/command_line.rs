//! A command as a config gives it.

use std::path::{Path, PathBuf};
use std::process::Stdio;

#[derive(Clone, Debug)]
pub enum CommandLine {
    Direct { program: PathBuf, arguments: Vec<String> },
    Shell(String),
}

impl CommandLine {
    /// The process to start, with nothing on its standard input.
    pub fn prepare(&self, home: &Path) -> std::process::Command {
        let (program, arguments) = match self {
            Self::Direct { program, arguments } => (program.as_path(), arguments.clone()),
            Self::Shell(line) => (Path::new("/bin/sh"), vec!["-c".to_owned(), line.clone()]),
        };
        let mut process = std::process::Command::new(program);
        process.args(arguments).stdin(Stdio::null());
        if home.is_dir() {
            process.current_dir(home);
        }
        process
    }
}
