//! The `[notify.NAME]` tables.

use std::path::Path;

use super::command::Hook;
use super::{Channel, Transport, Trigger};
use crate::keys::{ConfigError, Key, Section, Takes, values};
use crate::moment::MINUTE;
use crate::state::ChannelId;

pub const KEYS: &[Key] = &[COMMAND, ON, TIMEOUT];
const COMMAND: Key = Key::new("command", Takes::Command, "Call this; a line goes to sh");
const ON: Key =
    Key::new("on", Takes::Choice(&["transition", "escalation", "run"]), "When to call it")
        .by_default("transition");
const TIMEOUT: Key =
    Key::new("timeout", Takes::Duration, "Past this the call has failed").by_default("60s");

pub fn read(name: &str, mut section: Section<'_>, home: &Path) -> Result<Channel, ConfigError> {
    let triggers = [
        ("transition", Trigger::Transition),
        ("escalation", Trigger::Escalation),
        ("run", Trigger::Run),
    ];
    let command = section.take(&COMMAND, |item| values::command(item, home))?;
    let on =
        section.take(&ON, |item| values::one_of(item, &triggers))?.unwrap_or(Trigger::Transition);
    let timeout = section.take(&TIMEOUT, values::duration)?.unwrap_or(MINUTE);
    section.finish()?;
    let command = command.ok_or_else(|| section.refuse("needs a `command`"))?;
    let transport = Transport::Command(Hook { command, timeout });
    Ok(Channel { id: ChannelId::Hook(name.to_owned()), on, enabled: true, transport })
}
