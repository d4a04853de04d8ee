//! A file for the textfile collector of Prometheus's node exporter.

use std::fmt::{Display, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use crate::alert::{LastRun, Mute, Record, State};
use crate::base::moment::Moment;
use crate::base::verdict::Verdict;
use crate::config::Config;
use crate::notify::attention::{self, Holder};
use crate::store::Transaction;
use crate::sys::files::{self, Durability, PUBLIC};
use crate::sys::{account, timed_files};

const USER: &str = "{user}";

pub fn write(
    transaction: &Transaction<'_>,
    config: &Config,
    last_run: &LastRun,
    now: Moment,
) -> anyhow::Result<()> {
    let Some(path) = &config.metrics_file else { return Ok(()) };
    transaction.folder().locks.ensure_not_lost()?;
    let (path, user) = for_this_user(path).context("cannot fill in {user} of `metrics_file`")?;
    let mut page = Page { text: String::new(), user };
    fill(
        &mut page,
        transaction.state(),
        last_run,
        &attention::holder(transaction.folder(), &config.attention),
        now,
    );
    let written = timed_files::with_file(&path, move |path| {
        let path = files::follow_links(path);
        fs_err::create_dir_all(files::folder_of(&path))?;
        files::replace(&path, page.text.as_bytes(), PUBLIC, Durability::Cached)
    });
    written.context("cannot write `metrics_file`")
}

/// The path with `{user}` filled in, and the user's name if it was.
fn for_this_user(path: &Path) -> anyhow::Result<(PathBuf, Option<String>)> {
    let Some(pattern) = path.to_str().filter(|path| path.contains(USER)) else {
        return Ok((path.to_owned(), None));
    };
    let name = account::name()?;
    Ok((pattern.replace(USER, &name).into(), Some(name)))
}

/// The names of checks and hooks need no escaping: the config allows only plain ones.
fn fill(page: &mut Page, state: &State, last_run: &LastRun, holder: &Holder, now: Moment) {
    let per_check = |value: &dyn Fn(&str, &Record) -> u32| -> Vec<(String, u32)> {
        state
            .checks
            .iter()
            .map(|(name, record)| (format!("check=\"{name}\""), value(name, record)))
            .collect()
    };
    let verdicts = state.checks.iter().flat_map(|(name, record)| {
        Verdict::ALL.map(|verdict| {
            let has_it = record.verdict() == verdict && record.has_verdict();
            (format!("check=\"{name}\",verdict=\"{verdict}\""), u8::from(has_it))
        })
    });
    page.gauge(
        "check_verdict",
        "1 for the verdict that the check has, 0 for the others.",
        verdicts,
    );
    page.gauge("check_streak", "Bad runs in a row.", per_check(&|_, record| record.streak()));
    page.gauge(
        "check_skipped",
        "1 while the check waits for another.",
        per_check(&|_, record| record.skipped().is_some().into()),
    );
    let muted = per_check(&|name, record| {
        let mut mutes = Mute::of_check(state, name, record, now).into_iter();
        (!record.may_alert() || mutes.all(Mute::silences_known_trouble)).into()
    });
    page.gauge(
        "check_muted",
        "1 if the check is snoozed, acknowledged or has alert = false.",
        muted,
    );
    let durations = last_run
        .checks
        .iter()
        .map(|(name, sample)| (format!("check=\"{name}\""), sample.took_ms as f64 / 1000.0));
    page.gauge("check_duration_seconds", "How long the check took when it last ran.", durations);
    let values = last_run
        .checks
        .iter()
        .filter_map(|(name, sample)| Some((format!("check=\"{name}\""), sample.value?)));
    page.gauge("check_value", "The number that the check read when it last ran.", values);
    page.gauge(
        "last_run_timestamp_seconds",
        "When the last run recorded its verdicts.",
        last_run.latest(state).map(|run| (String::new(), run.at.unix_seconds())),
    );
    let live = state.ledgers.iter().filter(|(_, ledger)| !ledger.off);
    let held = live
        .map(|(channel, ledger)| (format!("channel=\"{channel}\""), ledger.unsent_checks().len()));
    page.gauge(
        "held_deliveries",
        "Checks with a notification that the channel has not accepted.",
        held,
    );
    let holders =
        Holder::WORDS.map(|word| (format!("holder=\"{word}\""), u8::from(holder.word() == word)));
    page.gauge(
        "attention_slot",
        "1 for whoever holds the attention file, 0 for the others.",
        holders,
    );
}

struct Page {
    text: String,
    /// The exporter drops a series that another file has too, so each user's are labelled.
    user: Option<String>,
}

impl Page {
    fn gauge(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (String, impl Display)>,
    ) {
        let _ = writeln!(
            self.text,
            "# HELP trackt_health_{name} {help}\n# TYPE trackt_health_{name} gauge"
        );
        for (labels, value) in samples {
            // JSON quotes a name such as DOMAIN\me as Prometheus does.
            let user = self.user.as_ref().map(|user| format!("user={}", json!(user)));
            let all: Vec<String> =
                [labels].into_iter().chain(user).filter(|l| !l.is_empty()).collect();
            let labels =
                if all.is_empty() { String::new() } else { format!("{{{}}}", all.join(",")) };
            let _ = writeln!(self.text, "trackt_health_{name}{labels} {value}");
        }
    }
}
