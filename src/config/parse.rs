//! From the TOML of a config's files to what they declare. It reads no file, state or variable.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toml_edit::Table;

use super::{Check, GateSpans, checks};
use crate::alert::Policy;
use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::moment::MINUTE;
use crate::base::time_window::Windows;
use crate::notify::{self, Channel, attention};
use crate::probe::KINDS;

pub(super) const TRACKT_ARGUMENTS: [&str; 2] = ["health", "--json"];

const TOP_KEYS: &[Key] = &[STALE_AFTER, TOAST, QUIET, METRICS_FILE];
const STALE_AFTER: Key = Key::new(
    "stale_after",
    Takes::Duration,
    "The status is STALE if no run has finished for this long",
)
.by_default("15m");
const TOAST: Key =
    Key::new("toast", Takes::Bool, "Set to false to stop toasts, the notifications on the desktop");
const QUIET: Key = Key::new(
    "quiet",
    Takes::Texts("WINDOW"),
    "Hold toasts back during these hours, such as 22:00-07:00",
);
const METRICS_FILE: Key =
    Key::new("metrics_file", Takes::Path, "Write Prometheus metrics to this file");

const ATTENTION_KEYS: &[Key] = &[ENABLED, FILE, LOG, TEMPLATE];
const ENABLED: Key =
    Key::new("enabled", Takes::Bool, "Set to false to leave the attention file alone");
const FILE: Key =
    Key::new("file", Takes::Path, "The attention file, where an escalation is written")
        .by_default("~/USER_ATTENTION.md");
const LOG: Key = Key::new(
    "log",
    Takes::Path,
    "The log of how each item ended, and of any text that an item replaced",
)
.by_default("~/USER_ATTENTION_LOG.md");
const TEMPLATE: Key =
    Key::new("template", Takes::Path, "A file with your own layout for the attention item");

/// Every key, under the heading that the man page gives it.
pub fn keys_by_table() -> Vec<(String, Vec<&'static Key>)> {
    let table = |heading: &str, keys: &'static [Key]| (heading.to_owned(), keys.iter().collect());
    let mut tables = vec![
        table("Top level", TOP_KEYS),
        table("[attention]", ATTENTION_KEYS),
        table("[checks.NAME]", checks::CHECK_KEYS),
        table("[checks.NAME], or the top level for all checks", checks::POLICY_KEYS),
    ];
    for kind in KINDS {
        tables.push((format!("[checks.NAME] with {}", kind.key.name), kind.keys().collect()));
    }
    tables.push(table("[notify.NAME]", notify::KEYS));
    tables
}

/// What the files say, with defaults for the rest.
pub(super) struct Declared {
    /// Those that are switched off too. Their gates have not been validated.
    pub checks: Vec<Check>,
    pub gate_spans: GateSpans,
    /// The `[notify.NAME]` tables.
    pub hooks: Vec<Channel>,
    pub toast: bool,
    pub quiet: Windows,
    pub policy: Policy,
    pub stale_after: Duration,
    pub attention: attention::Settings,
    /// With the place of its key, for an error.
    pub template_file: Option<(PathBuf, Option<Range<usize>>)>,
    pub metrics_file: Option<PathBuf>,
}

impl Declared {
    /// As an empty file would give.
    pub fn new(home: &Path) -> Self {
        Self {
            checks: Vec::new(),
            gate_spans: GateSpans::new(),
            hooks: Vec::new(),
            toast: true,
            quiet: Windows::default(),
            policy: Policy::default(),
            stale_after: 15 * MINUTE,
            attention: attention::Settings {
                enabled: true,
                file: home.join("USER_ATTENTION.md"),
                log: home.join("USER_ATTENTION_LOG.md"),
                template: None,
                notes: BTreeMap::new(),
            },
            template_file: None,
            metrics_file: None,
        }
    }
}

/// `files` has the top table of each file, with the number of that file's first byte.
pub(super) fn parse<'a>(
    files: impl IntoIterator<Item = (usize, &'a Table)>,
    home: &Path,
) -> Result<Declared, ConfigError> {
    let (mut top, default) = (Section::merged(files), Declared::new(home));
    let path = |item: &_| values::path(item, home);

    let policy = checks::read_policy(&mut top, default.policy)?;
    let stale_after = top.take(&STALE_AFTER, values::duration)?.unwrap_or(default.stale_after);
    let toast = top.take(&TOAST, values::boolean)?.unwrap_or(default.toast);
    let quiet = top.take(&QUIET, values::windows)?.unwrap_or(default.quiet);
    let metrics_file = top.take(&METRICS_FILE, path)?;
    let (check_tables, hook_tables, mut slot) =
        (top.table("checks")?, top.table("notify")?, top.table("attention")?);
    top.finish()?;

    let template_span = slot.span_of(TEMPLATE.name);
    let template_file = slot.take(&TEMPLATE, path)?.map(|file| (file, template_span));
    let attention = attention::Settings {
        enabled: slot.take(&ENABLED, values::boolean)?.unwrap_or(default.attention.enabled),
        file: slot.take(&FILE, path)?.unwrap_or(default.attention.file),
        log: slot.take(&LOG, path)?.unwrap_or(default.attention.log),
        ..default.attention
    };
    slot.finish()?;
    if attention.file == attention.log {
        return Err(slot.refuse("names one file as both `file` and `log`"));
    }

    let (checks, gate_spans) = checks::read_all(check_tables, policy, home)?;
    let mut hooks = Vec::new();
    for (name, section) in hook_tables.tables()? {
        checks::validate_name(name, &section)?;
        hooks.push(notify::read(name, section, home)?);
    }
    Ok(Declared {
        checks,
        gate_spans,
        hooks,
        toast,
        quiet,
        policy,
        stale_after,
        attention,
        template_file,
        metrics_file,
    })
}
