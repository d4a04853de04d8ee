//! The `[notify.NAME]` tables.

use std::path::Path;

use toml_edit::Item;

use super::hook::Hook;
use super::push::{Push, SERVICE_NAMES, SERVICES, Service, UrlSource};
use super::{Channel, Transport, Trigger};
use crate::alert::ids::ChannelId;
use crate::alert::routing::{AT_LEAST, CHECKS, QUIET, Routing};
use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::moment::MINUTE;
use crate::sys::net::{self, CA_FILE};

/// In the order that `notify add` writes them.
pub const KEYS: &[Key] =
    &[URL, URL_FILE, SERVICE, TOKEN_FILE, CA_FILE, COMMAND, ON, CHECKS, AT_LEAST, QUIET, TIMEOUT];

pub const URL: Key = Key::new(
    "url",
    Takes::Text("URL"),
    "Push to this URL. It is treated as a secret, and never printed",
);
const URL_FILE: Key = Key::new("url_file", Takes::Path, "Push to the URL in this file");
const SERVICE: Key =
    Key::new("service", Takes::Choice(&SERVICE_NAMES), "The kind of service at the URL")
        .by_default("chosen by the URL's host name");
const TOKEN_FILE: Key = Key::new("token_file", Takes::Path, "Log in with the token in this file");
const COMMAND: Key =
    Key::new("command", Takes::Command, "Run this command as a hook. A single string is run by sh");
const ON: Key = Key::new(
    "on",
    Takes::Choice(&["transition", "escalation", "run"]),
    "When to notify: at each change of verdict, only for escalated checks, or after every run",
)
.by_default("transition");
const TIMEOUT: Key = Key::new(
    "timeout",
    Takes::Duration,
    "How long the push or hook may take before it counts as failed",
)
.by_default("60s");

pub const TRIGGERS: [(&str, Trigger); 3] = [
    ("transition", Trigger::Transition),
    ("escalation", Trigger::Escalation),
    ("run", Trigger::Run),
];

pub fn read(name: &str, mut section: Section<'_>, home: &Path) -> Result<Channel, ConfigError> {
    let on =
        section.take(&ON, |item| values::one_of(item, &TRIGGERS))?.unwrap_or(Trigger::Transition);
    let routing = Routing::read(&mut section)?;
    let transport = read_transport(section, home)?;
    Ok(Channel { id: ChannelId::Hook(name.to_owned()), on, enabled: true, routing, transport })
}

/// Takes the last of the keys, so that a misspelt one is reported before a missing one.
fn read_transport(mut section: Section<'_>, home: &Path) -> Result<Transport, ConfigError> {
    let path = |item: &Item| values::path(item, home);
    let url = section.take(&URL, |item| net::parse_url(&values::string(item)?))?;
    let url_file = section.take(&URL_FILE, path)?;
    let service = section.take(&SERVICE, service)?;
    let token_file = section.take(&TOKEN_FILE, path)?;
    let ca_file = section.take(&CA_FILE, path)?;
    let command = section.take(&COMMAND, |item| values::command(item, home))?;
    let timeout = section.take(&TIMEOUT, values::duration)?.unwrap_or(MINUTE);
    section.finish()?;

    let url = match (url, url_file, command) {
        (Some(url), None, None) => UrlSource::Given(url),
        (None, Some(file), None) => UrlSource::File(file),
        (None, None, Some(_)) if service.is_some() || token_file.is_some() || ca_file.is_some() => {
            return Err(section.refuse("has a `command`, which takes no service, token or ca_file"));
        }
        (None, None, Some(command)) => return Ok(Transport::Command(Hook { command, timeout })),
        (None, None, None) => return Err(section.refuse("needs a `command` or a `url`")),
        _ => return Err(section.refuse("can have only one of `command`, `url` and `url_file`")),
    };
    let push = Push { url, service, token_file, ca_file, timeout };
    push.validate().map_err(|error| section.refuse(&format!("cannot push: {error:#}")))?;
    Ok(Transport::Push(push))
}

fn service(item: &Item) -> Result<&'static Service, String> {
    let choices: Vec<_> = SERVICES.iter().map(|service| (service.name, service)).collect();
    values::one_of(item, &choices)
}
