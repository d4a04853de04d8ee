//! From the texts of a config, and the variables that beat it, to a [`Config`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::anyhow;
use toml_edit::Document;

use super::texts::Texts;
use super::{Check, Config, Policy, checks, gates, jobs};
use crate::channel::{self, Channel};
use crate::environment::{Environment, TRACKT};
use crate::keys::{ConfigError, Key, Section, Takes, values};
use crate::moment::MINUTE;
use crate::os::files::MIB;
use crate::os::timed_files;
use crate::probe::{self, KINDS};
use crate::redact::{self, Secrets};
use crate::slot::{self, item};
use crate::state::folder::Folder;
use crate::text;
use crate::time_window::Windows;

pub(super) const TRACKT_ARGUMENTS: [&str; 2] = ["health", "--json"];

const TOP_KEYS: &[Key] = &[STALE_AFTER, TOAST, QUIET, METRICS_FILE];
const STALE_AFTER: Key =
    Key::new("stale_after", Takes::Duration, "With no run for this long, the status is STALE")
        .by_default("15m");
const TOAST: Key = Key::new("toast", Takes::Bool, "With false, no toast is sent");
const QUIET: Key =
    Key::new("quiet", Takes::Texts("WINDOW"), "Hold toasts in these windows, such as 22:00-07:00");
const METRICS_FILE: Key = Key::new("metrics_file", Takes::Path, "Where to write metrics");

const ATTENTION_KEYS: &[Key] = &[ENABLED, FILE, LOG, TEMPLATE];
const ENABLED: Key = Key::new("enabled", Takes::Bool, "With false, nothing is escalated");
const FILE: Key =
    Key::new("file", Takes::Path, "The attention file").by_default("~/USER_ATTENTION.md");
const LOG: Key = Key::new("log", Takes::Path, "Outcomes and displaced texts")
    .by_default("~/USER_ATTENTION_LOG.md");
const TEMPLATE: Key = Key::new("template", Takes::Path, "A file with another layout for the item");

/// Every key, under the heading that the man page gives it.
pub fn keys_by_table() -> Vec<(String, Vec<&'static Key>)> {
    let table = |heading: &str, keys: &'static [Key]| (heading.to_owned(), keys.iter().collect());
    let mut tables = vec![
        table("Top level", TOP_KEYS),
        table("[attention]", ATTENTION_KEYS),
        table("[checks.NAME]", checks::CHECK_KEYS),
        table("[checks.NAME], or the top level as defaults", checks::POLICY_KEYS),
    ];
    for kind in KINDS {
        tables.push((format!("[checks.NAME] with {}", kind.key.name), kind.keys().collect()));
    }
    tables.push(table("[notify.NAME]", channel::keys::KEYS));
    tables
}

/// An error names the file, the line and the cause.
pub fn parse_all(texts: &Texts, env: &Environment) -> anyhow::Result<Config> {
    parse_beside(&jobs::known(&Folder::new(env))?, texts, env)
}

/// While `jobs` are known, a config need have no check of its own.
pub fn parse_beside(jobs: &[String], texts: &Texts, env: &Environment) -> anyhow::Result<Config> {
    texts.ensure_within_limit()?;
    let strict = || {
        let (config, template_fault) = read(texts, env)?;
        if config.checks.is_empty() && config.switched_off.is_empty() && jobs.is_empty() {
            return Err(ConfigError::new(
                None,
                "there are no checks: add one with `trackt-health add`",
            ));
        }
        template_fault.map_or(Ok(config), Err)
    };
    strict().map_err(|ConfigError { at, cause, .. }| {
        anyhow!("{}: {}", texts.locate(at), redact::line(&cause))
    })
}

#[cfg(test)]
pub fn parse(text: &str, env: &Environment) -> anyhow::Result<Config> {
    parse_beside(&[], &Texts::of_one_file(env.config_file(), text.to_owned()), env)
}

/// For a config that loaded once. Its template is another file, and may have broken since.
pub(super) fn parse_leniently(texts: &Texts, env: &Environment) -> Option<Config> {
    read(texts, env).ok().map(|(config, _)| config)
}

/// What applies with no config file, before any check is added.
pub(super) fn defaults(env: &Environment) -> Config {
    let mut config = Config {
        checks: Vec::new(),
        switched_off: Vec::new(),
        channels: vec![toast_channel(None, Windows::default(), env)],
        policy: Policy::default(),
        stale_after: 15 * MINUTE,
        attention: slot::Settings {
            enabled: true,
            file: env.home.join("USER_ATTENTION.md"),
            log: env.home.join("USER_ATTENTION_LOG.md"),
            template: None,
            notes: BTreeMap::new(),
        },
        metrics_file: None,
        home: env.home.clone(),
        state_folder: Arc::new(Folder::new(env)),
    };
    apply_variables(&mut config, env);
    config
}

pub(super) fn trackt_check(program: Option<PathBuf>, policy: Policy) -> Check {
    let source = program.map_or_else(probe::nothing::to_watch, |program| {
        probe::command::running(program, &TRACKT_ARGUMENTS)
    });
    Check::built_in(TRACKT, source, policy)
}

fn read(texts: &Texts, env: &Environment) -> Result<(Config, Option<ConfigError>), ConfigError> {
    let mut documents = Vec::new();
    for (offset, file) in texts.with_offsets() {
        // The error's own display quotes the line, which may hold a token.
        let document = Document::parse(file.text.as_str()).map_err(|error| {
            let at = offset + error.span().map_or(0, |span| span.start);
            ConfigError::new(Some(at..at), format!("not valid TOML: {}", error.message()))
        })?;
        redact::remember(Secrets::in_config(document.as_table()));
        documents.push((offset, document));
    }
    let mut top =
        Section::merged(documents.iter().map(|(offset, file)| (*offset, file.as_table())));
    let path = |item: &_| values::path(item, &env.home);
    let base = defaults(env);

    let policy = checks::read_policy(&mut top, base.policy)?;
    let stale_after = top.take(&STALE_AFTER, values::duration)?.unwrap_or(base.stale_after);
    let toast = top.take(&TOAST, values::boolean)?;
    let quiet = top.take(&QUIET, values::windows)?.unwrap_or_default();
    let metrics_file = top.take(&METRICS_FILE, path)?;
    let (check_tables, hook_tables, mut slot) =
        (top.table("checks")?, top.table("notify")?, top.table("attention")?);
    top.finish()?;

    let template_span = slot.span_of(TEMPLATE.name);
    let template_file = slot.take(&TEMPLATE, path)?;
    let (template, template_fault) = match template_file.as_deref().map(read_template).transpose() {
        Ok(template) => (template, None),
        Err(cause) => {
            (None, Some(ConfigError::new(template_span, format!("`attention.template`: {cause}"))))
        }
    };
    let attention = slot::Settings {
        enabled: slot.take(&ENABLED, values::boolean)?.unwrap_or(base.attention.enabled),
        file: slot.take(&FILE, path)?.unwrap_or(base.attention.file),
        log: slot.take(&LOG, path)?.unwrap_or(base.attention.log),
        template,
        notes: BTreeMap::new(),
    };
    slot.finish()?;
    if attention.file == attention.log {
        return Err(slot.refuse("names one file as both `file` and `log`"));
    }

    let outside: &[&str] = if env.named_trackt().is_some() { &[TRACKT] } else { &[] };
    let (checks, switched_off) =
        gates::settle(checks::read_all(check_tables, policy, outside, &env.home)?);
    let mut channels = vec![toast_channel(toast, quiet, env)];
    for (name, section) in hook_tables.tables()? {
        checks::validate_name(name, &section)?;
        channels.push(channel::keys::read(name, section, &env.home)?);
    }
    let mut config = Config {
        checks,
        switched_off,
        channels,
        policy,
        stale_after,
        attention,
        metrics_file,
        home: base.home,
        state_folder: base.state_folder,
    };
    let note_of = |check: &Check| Some((check.name.clone(), check.note.clone()?));
    config.attention.notes = config.checks.iter().filter_map(note_of).collect();
    apply_variables(&mut config, env);
    Ok((config, template_fault))
}

fn toast_channel(configured: Option<bool>, quiet: Windows, env: &Environment) -> Channel {
    Channel::toast(env.toasts().ok().flatten().or(configured).unwrap_or(true), quiet)
}

fn read_template(path: &Path) -> anyhow::Result<String> {
    let bytes = timed_files::read(path, MIB)?
        .ok_or_else(|| anyhow!("{} does not exist", path.display()))?;
    let template = text::decode(&bytes);
    item::validate_template(&template)?;
    Ok(template)
}

fn apply_variables(config: &mut Config, env: &Environment) {
    if let Some(file) = env.path(Environment::ATTENTION) {
        config.attention.file = file;
    }
    if let Some(log) = env.path(Environment::ATTENTION_LOG) {
        config.attention.log = log;
    }
    if env.is_secondary() {
        config.attention.enabled = false;
        config.metrics_file = None;
    }
    let Some(named) = env.named_trackt().filter(|_| config.switched_off(TRACKT).is_none()) else {
        return;
    };
    let usual = trackt_check(Some(named.clone()), config.policy);
    match config.checks.iter_mut().find(|check| check.name == TRACKT) {
        // The config's own arguments to trackt still hold.
        Some(check) => {
            let renamed = probe::command::with_program(&check.source, TRACKT, &named);
            check.source = renamed.unwrap_or(usual.source);
        }
        None => config.checks.push(usual),
    }
}
