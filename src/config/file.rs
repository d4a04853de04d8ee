//! From the text of a config, and the variables that beat it, to a [`Config`].

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use toml_edit::Document;

use super::checks::{self, DEFAULT_TIMEOUT};
use super::{
    Attention, Check, Config, Format, HOOK_PREFIX, Hook, JsonRules, Policy, Source, Trigger,
};
use crate::environment::{Environment, TRACKT};
use crate::keys::{ConfigError, Section, values};
use crate::moment::MINUTE;
use crate::os::CommandLine;
use crate::os::files::{self, MIB};
use crate::slot::item;
use crate::text;

pub(super) const TRACKT_ARGUMENTS: [&str; 2] = ["health", "--json"];

/// An error names the file, the line and the cause.
pub fn parse(text: &str, env: &Environment) -> anyhow::Result<Config> {
    let strict = || {
        let (config, template_fault) = read(text, env)?;
        if config.checks.is_empty() {
            return Err(ConfigError::new(
                None,
                "there are no checks: add one with `trackt-health add`",
            ));
        }
        template_fault.map_or(Ok(config), Err)
    };
    strict().map_err(|ConfigError { at, cause }| {
        let line = 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        anyhow!("{}:{line}: {}", env.config_file().display(), text::one_line(&cause))
    })
}

/// For a config that loaded once. Its template is another file, and may have broken since.
pub(super) fn parse_leniently(text: &str, env: &Environment) -> Option<Config> {
    read(text, env).ok().map(|(config, _)| config)
}

/// What applies with no config file, before any check is added.
pub(super) fn defaults(env: &Environment) -> Config {
    let mut config = Config {
        checks: Vec::new(),
        hooks: Vec::new(),
        policy: Policy::default(),
        stale_after: 15 * MINUTE,
        toast: true,
        attention: Attention {
            enabled: true,
            file: env.home.join("USER_ATTENTION.md"),
            log: env.home.join("USER_ATTENTION_LOG.md"),
            template: None,
        },
        metrics_file: None,
        home: env.home.clone(),
    };
    apply_variables(&mut config, env);
    config
}

pub(super) fn trackt_check(program: Option<PathBuf>, policy: Policy) -> Check {
    let source = program.map_or(Source::NothingToWatch, |program| Source::Command {
        command: CommandLine::Direct {
            program,
            arguments: TRACKT_ARGUMENTS.map(str::to_owned).into(),
        },
        format: Format::Json(JsonRules::default()),
    });
    Check {
        name: TRACKT.to_owned(),
        source,
        timeout: DEFAULT_TIMEOUT,
        after: Vec::new(),
        every: None,
        policy,
    }
}

fn read(text: &str, env: &Environment) -> Result<(Config, Option<ConfigError>), ConfigError> {
    // The error's own display quotes the line, which may hold a token.
    let document = Document::parse(text).map_err(|error| {
        ConfigError::new(error.span(), format!("not valid TOML: {}", error.message()))
    })?;
    let mut top = Section::top(document.as_table());
    let path = |item: &_| values::path(item, &env.home);
    let base = defaults(env);

    let policy = checks::read_policy(&mut top, base.policy)?;
    let stale_after = top.take("stale_after", values::duration)?.unwrap_or(base.stale_after);
    let toast = top.take("toast", values::boolean)?.unwrap_or(base.toast);
    let metrics_file = top.take("metrics_file", path)?;
    let (check_tables, hook_tables, mut slot) =
        (top.table("checks")?, top.table("notify")?, top.table("attention")?);
    top.finish()?;

    let template_span = slot.span_of("template");
    let template_file = slot.take("template", path)?;
    let (template, template_fault) = match template_file.as_deref().map(read_template).transpose() {
        Ok(template) => (template, None),
        Err(cause) => {
            (None, Some(ConfigError::new(template_span, format!("`attention.template`: {cause}"))))
        }
    };
    let attention = Attention {
        enabled: slot.take("enabled", values::boolean)?.unwrap_or(base.attention.enabled),
        file: slot.take("file", path)?.unwrap_or(base.attention.file),
        log: slot.take("log", path)?.unwrap_or(base.attention.log),
        template,
    };
    slot.finish()?;
    if attention.file == attention.log {
        return Err(slot.refuse("names one file as both `file` and `log`"));
    }

    let outside: &[&str] = if env.named_trackt().is_some() { &[TRACKT] } else { &[] };
    let checks = checks::read_all(check_tables, policy, outside, &env.home)?;
    let hooks = hook_tables
        .tables()?
        .into_iter()
        .map(|(name, section)| read_hook(name, section, &env.home))
        .collect::<Result<_, _>>()?;
    let mut config = Config {
        checks,
        hooks,
        policy,
        stale_after,
        toast,
        attention,
        metrics_file,
        home: base.home,
    };
    apply_variables(&mut config, env);
    Ok((config, template_fault))
}

fn read_hook(name: &str, mut section: Section<'_>, home: &Path) -> Result<Hook, ConfigError> {
    checks::validate_name(name, &section)?;
    let triggers = [
        ("transition", Trigger::Transition),
        ("escalation", Trigger::Escalation),
        ("run", Trigger::Run),
    ];
    let command = section.take("command", |item| values::command(item, home))?;
    let on =
        section.take("on", |item| values::one_of(item, &triggers))?.unwrap_or(Trigger::Transition);
    let timeout = section.take("timeout", values::duration)?.unwrap_or(DEFAULT_TIMEOUT);
    section.finish()?;
    let command = command.ok_or_else(|| section.refuse("needs a `command`"))?;
    Ok(Hook { channel: format!("{HOOK_PREFIX}{name}"), command, on, timeout })
}

fn read_template(path: &Path) -> anyhow::Result<String> {
    let bytes =
        files::read(path, MIB)?.ok_or_else(|| anyhow!("{} does not exist", path.display()))?;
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
    if let Ok(Some(toast)) = env.toasts() {
        config.toast = toast;
    }
    let Some(named) = env.named_trackt() else { return };
    match config.checks.iter_mut().find(|check| check.name == TRACKT).map(|check| &mut check.source)
    {
        // The config's own arguments to trackt still hold.
        Some(Source::Command { command: CommandLine::Direct { program, .. }, .. })
            if program.ends_with(TRACKT) =>
        {
            *program = named
        }
        Some(source) => *source = trackt_check(Some(named), config.policy).source,
        None => config.checks.push(trackt_check(Some(named), config.policy)),
    }
}
