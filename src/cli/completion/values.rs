//! The values that clap cannot know: the names of checks, channels and keys, and paths.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::{Arg, Command, ValueHint};
use clap_complete::engine::{ArgValueCandidates, ArgValueCompleter, CompletionCandidate};

use crate::alert::ChannelId;
use crate::base::verdict::Verdict;
use crate::cli::key_flags::is_key_flag;
use crate::config::{Caller, Config, Setup};
use crate::notify::Channel;
use crate::probe::nothing;
use crate::sys::environment::Environment;

/// The id of the one candidate that stands for all paths.
const ANY_PATH: &str = "any path";

/// Gives the arguments of a built command, and of all below it, their candidates.
pub fn attach(command: Command, config_flag: &Option<PathBuf>) -> Command {
    let name = command.get_name().to_owned();
    let key_flags = command.get_arguments().filter(|flag| is_key_flag(flag));
    let keys: Vec<String> = key_flags.map(|flag| flag.get_id().to_string()).collect();
    let from_config = |pick| names_in_config(config_flag.clone(), pick);
    let with_candidates = |argument: Arg| match (name.as_str(), argument.get_id().as_str()) {
        (_, "checks" | "after") | ("snooze", "words") => argument.add(from_config(checks)),
        ("job" | "report", "name") => argument.add(from_config(jobs)),
        ("test", "names") => argument.add(from_config(channels)),
        // These two are subcommands of `notify`.
        ("set", "name") | ("remove", "names") => argument.add(from_config(hooks)),
        ("report", "verdict") => {
            argument.add(one_of(Verdict::ALL.map(|verdict| verdict.to_string()).into()))
        }
        (_, "unset") => argument.add(one_of(keys.clone())),
        _ if argument.get_value_hint() == ValueHint::AnyPath => {
            argument.add(ArgValueCompleter::new(any_path))
        }
        _ => argument,
    };
    command.mut_args(with_candidates).mut_subcommands(|inner| attach(inner, config_flag))
}

pub fn is_any_path(candidate: &CompletionCandidate) -> bool {
    candidate.get_id().is_some_and(|id| id == ANY_PATH)
}

fn any_path(typed: &OsStr) -> Vec<CompletionCandidate> {
    // After one path of a list, the next flag may come.
    if typed.as_encoded_bytes().starts_with(b"-") {
        return Vec::new();
    }
    vec![CompletionCandidate::new(typed).id(Some(ANY_PATH.to_owned()))]
}

fn one_of(words: Vec<String>) -> ArgValueCandidates {
    ArgValueCandidates::new(move || words.iter().map(CompletionCandidate::new).collect())
}

/// The config is read only if its names are wanted. As for any command, a broken one gives way to
/// its last good copy.
fn names_in_config(
    config_flag: Option<PathBuf>,
    pick: fn(&Config) -> Vec<String>,
) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let Ok(shell) = Environment::new(config_flag.clone()) else { return Vec::new() };
        let names = pick(Setup::new(&shell, Caller::Command { timer: None }).config());
        names.into_iter().map(CompletionCandidate::new).collect()
    })
}

/// The known jobs are among them. The stand-in for a missing config is left out.
fn checks(config: &Config) -> Vec<String> {
    let all = config.checks.iter().chain(&config.switched_off);
    all.filter(|check| !nothing::is(&check.source)).map(|check| check.name.clone()).collect()
}

fn jobs(config: &Config) -> Vec<String> {
    config.job_names().map(str::to_owned).collect()
}

fn channels(config: &Config) -> Vec<String> {
    config.channels.iter().map(short_name).collect()
}

fn hooks(config: &Config) -> Vec<String> {
    config.hooks().map(short_name).collect()
}

fn short_name(channel: &Channel) -> String {
    ChannelId::short_name(&channel.id.to_string())
}
