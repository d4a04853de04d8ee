//! Where a shell means other files than the timer, and how to mend that.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::environment::{Environment, Paths};
use crate::os::files::is_same_file;

pub struct Mismatch {
    variable: &'static str,
    of_timer: PathBuf,
    of_shell: PathBuf,
    /// A flag or a variable of ours names the shell's, so commands keep to it.
    pub is_chosen: bool,
}

/// Commands follow the timer away from a shell's XDG folders. That misleads nobody, unless the
/// shell's folder has a config which a person may be editing.
pub fn between(shell: &Environment, timer: &Paths) -> Vec<Mismatch> {
    let pair = |variable, of_timer: &Path, of_shell| Mismatch {
        variable,
        of_timer: of_timer.to_owned(),
        of_shell,
        is_chosen: shell.variable(variable).is_some(),
    };
    let config = Some(pair(Environment::CONFIG, &timer.config_file, shell.config_file()))
        .filter(|config| config.is_chosen || config.of_shell.exists());
    let state = Some(pair(Environment::STATE, &timer.state_folder, shell.state_folder()))
        .filter(|state| state.is_chosen);
    let both = config.into_iter().chain(state);
    both.filter(|pair| !is_same_file(&pair.of_timer, &pair.of_shell)).collect()
}

impl Mismatch {
    pub fn fix(&self) -> String {
        let variable = self.variable;
        let switch = format!("{variable}={} trackt-health install", for_shell(&self.of_shell));
        let give_way = match (self.is_chosen, variable) {
            (false, _) => "move that file away".to_owned(),
            (true, Environment::CONFIG) => format!("leave out --config and {variable}"),
            (true, _) => format!("unset {variable}"),
        };
        format!("{give_way}, or give it to the timer with: {switch}")
    }
}

impl Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (of_timer, of_shell) = (self.of_timer.display(), self.of_shell.display());
        if self.is_chosen {
            write!(out, "the timer uses {of_timer}, but this shell uses {of_shell}")
        } else {
            write!(out, "the timer and these commands use {of_timer}, and nothing reads {of_shell}")
        }
    }
}

/// A path as a person would have to type it.
pub fn for_shell(path: &Path) -> String {
    // Only a NUL cannot be quoted, and no path has one.
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}
