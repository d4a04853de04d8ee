//! A config or a state folder on which this shell and the timer disagree, and how to fix that.

use std::fmt::{self, Display};
use std::path::PathBuf;

use crate::base::text::for_shell;
use crate::sys::environment::Environment;

#[derive(Clone)]
pub struct Mismatch {
    pub(super) variable: &'static str,
    pub(super) of_timer: PathBuf,
    pub(super) of_shell: PathBuf,
    /// A flag or a variable of ours names the shell's path, so commands use that one.
    pub is_named: bool,
}

impl Mismatch {
    pub fn fix(&self) -> String {
        let variable = self.variable;
        let switch = format!("{variable}={} trackt-health install", for_shell(&self.of_shell));
        let give_way = match (self.is_named, variable) {
            (false, _) => "move that file away".to_owned(),
            (true, Environment::CONFIG) => format!("leave out --config and {variable}"),
            (true, _) => format!("unset {variable}"),
        };
        format!("{give_way}, or make the timer use it with: {switch}")
    }
}

impl Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (of_timer, of_shell) = (self.of_timer.display(), self.of_shell.display());
        if self.is_named {
            write!(out, "the timer uses {of_timer}, but this shell uses {of_shell}")
        } else {
            write!(out, "the timer and these commands use {of_timer}, and nothing reads {of_shell}")
        }
    }
}
