//! The request that finds out, for `doctor`, whether the channels could work. It sends nothing.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::request::Request;
use crate::config::Setup;
use crate::notify::{Transport, toast};
use crate::sys::systemd::output_of;
use crate::sys::{CommandLine, files};

#[derive(Serialize, Deserialize)]
pub struct InspectChannels;

#[derive(Serialize, Deserialize)]
pub struct Inspection {
    pub toast_server: Result<Option<String>, String>,
    /// Hooks whose program is missing. They are not called: that is what `test` is for.
    pub broken_hooks: Vec<String>,
    /// Pushes whose files are missing or wrong, and how.
    pub broken_pushes: BTreeMap<String, String>,
}

impl Request for InspectChannels {
    const NAME: &str = "channels";
    type Answer = Inspection;

    fn answer(&self, setup: &Setup) -> Inspection {
        let config = setup.config();
        let broken = config.hooks().filter(|channel| match &channel.transport {
            Transport::Command(hook) => lacks_program(&hook.command, &config.home),
            _ => false,
        });
        let broken_pushes = config.hooks().filter_map(|channel| {
            let Transport::Push(push) = &channel.transport else { return None };
            Some((channel.id.to_string(), format!("{:#}", push.examine().err()?)))
        });
        Inspection {
            broken_pushes: broken_pushes.collect(),
            toast_server: toast::server_name(&setup.env).map_err(|error| format!("{error:#}")),
            broken_hooks: broken.map(|hook| hook.id.to_string()).collect(),
        }
    }
}

fn lacks_program(command: &CommandLine, home: &Path) -> bool {
    match command {
        CommandLine::Direct { program, .. } => {
            !files::is_program(program) && files::find_on_path(&program.to_string_lossy()).is_none()
        }
        CommandLine::Shell(line) => {
            // Only a plain first word can be looked up without running anything.
            let is_plain =
                |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_./~".contains(c));
            let lookup = |word| CommandLine::Shell(format!("command -v {word}")).prepare(home);
            line.split_whitespace()
                .next()
                .filter(is_plain)
                .is_some_and(|word| output_of(&mut lookup(word)).is_err())
        }
    }
}
