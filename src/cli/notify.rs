//! `notify`: adding, changing, listing and removing pushes and hooks.

use std::process::ExitCode;

use super::add::NOTHING_TO_SET;
use super::arguments::{ChangeOfChannel, NewChannel, NotifyCommand};
use super::terminal::{self, Exit, say, wrong_usage};
use super::which_files::warn_of_config_fault;
use super::{remove, test};
use crate::alert::ChannelId;
use crate::config::{Setup, edit};
use crate::notify::{self, Channel, TRIGGERS, Transport};
use crate::timer::Timer;
use crate::timer::install::{first_config, linger};

pub fn notify(setup: &Setup, timer: Option<&Timer>, command: NotifyCommand) -> Exit {
    match command {
        NotifyCommand::Add(new) => add(setup, timer, &new),
        NotifyCommand::Set(call) => set(setup, timer, &call),
        NotifyCommand::List => Ok(list(setup)),
        NotifyCommand::Remove { names } => {
            let names: Vec<String> = names.iter().map(|name| ChannelId::short_name(name)).collect();
            for removed in edit::remove_channels(setup, &names, &terminal::warn)? {
                say(format!("Removed {} from {}.", removed.name, remove::files(&removed)));
            }
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn add(setup: &Setup, timer: Option<&Timer>, new: &NewChannel) -> Exit {
    let (name, keys) = (&new.name, new.flags.keys(&setup.env)?);
    if keys.is_empty() {
        return Err(wrong_usage("give a name, and then a URL, --url-file or a command after `--`"));
    }
    if setup.config_is_yet_to_be_written() {
        // A config with only a channel would be refused, so the first one gets the host's checks.
        first_config::before_install(setup, timer, None).write(setup, &say)?;
    }
    let placed = edit::add_channel(setup, name, keys, &terminal::warn)?;
    let channel = ChannelId::Hook(name.clone());
    say(format!("Added {channel} to {}.", placed.file.display()));
    placed.remark().into_iter().for_each(say);
    // Without a warning, the config is the one that the timer uses.
    if setup.warnings.is_empty() && timer.is_some_and(Timer::is_installed) {
        linger::for_hooks(&setup.folder, &say);
    }
    say("");
    let outcome = test::test_named(setup, timer, &[channel.to_string()])?;
    if outcome != ExitCode::SUCCESS {
        say(format!(
            "It stays in the config. Try it again with `trackt-health test {name}`, or take it \
             out with `trackt-health notify remove {name}`."
        ));
    }
    Ok(outcome)
}

fn set(setup: &Setup, timer: Option<&Timer>, call: &ChangeOfChannel) -> Exit {
    let change = call.flags.change(&call.unset, &setup.env)?;
    if change.is_empty() {
        return Err(wrong_usage(NOTHING_TO_SET));
    }
    let typed = ChannelId::short_name(&call.name);
    let mut names = Vec::new();
    for (name, placed) in edit::set_channels(setup, &typed, &change, &terminal::warn)? {
        say(format!("Changed {} in {}.", ChannelId::Hook(name.clone()), placed.file.display()));
        if let Some(remark) = placed.remark() {
            say(remark);
        }
        names.push(name);
    }
    // A test would ring a phone, and says nothing about a filter or quiet hours.
    let is_changed = |key: &str| change.set.contains_key(key) || change.unset.contains(&key);
    if !notify::TRANSPORT_KEYS.iter().any(|key| is_changed(key.name)) {
        return Ok(ExitCode::SUCCESS);
    }
    say("");
    test::test_named(setup, timer, &names)
}

fn list(setup: &Setup) -> ExitCode {
    warn_of_config_fault(setup);
    let rows: Vec<_> = setup.config().hooks().map(row).collect();
    if rows.is_empty() {
        say(
            "There is no push and no hook. `trackt-health notify add --help` shows how to add one.",
        );
    }
    terminal::table(rows);
    ExitCode::SUCCESS
}

/// Neither a URL nor a command is shown: each may be a secret.
fn row(channel: &Channel) -> [String; 4] {
    let kind = match &channel.transport {
        Transport::Push(push) => push.service().map_or("push", |service| service.name),
        Transport::Command(_) => "command",
        Transport::Toast => "toast",
    };
    let on = TRIGGERS.iter().find(|(_, trigger)| *trigger == channel.on);
    [
        ChannelId::short_name(&channel.id.to_string()),
        kind.to_owned(),
        on.map(|(word, _)| format!("on {word}")).unwrap_or_default(),
        channel.digest.map(|time| format!("digest {time}")).unwrap_or_default(),
    ]
}
