//! Whether an alert would really get out of this host.

mod from_unit;
mod installation;

use super::install::linger;
use crate::alert::{LastRun, State};
use crate::base::moment::{Moment, span};
use crate::config::{Caller, Config, Loaded, Setup};
use crate::notify::attention::{self, CLEAR_COMMAND, Holder};
use crate::notify::message;
use crate::run::overview::staleness;
use crate::store::folder::Folder;
use crate::sys::environment::Environment;
use crate::timer::Timer;
use crate::{store, timer};

const TRY_A_RUN: &str = "systemctl --user start trackt-health, then: journalctl --user -u \
     trackt-health";

const ADD_CRON_LINE: &str =
    "make sure that cron is running, and has the line that `trackt-health install` prints";

pub struct Finding {
    pub subject: String,
    pub observation: String,
    /// A finding with a fix is a fault.
    pub fix: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

pub fn examine(shell: &Environment, now: Moment) -> anyhow::Result<Vec<Finding>> {
    let timer = Timer::find(shell);
    let caller = match timer.as_ref().and_then(Timer::settings) {
        Some(settings) => Caller::AsTimer(settings),
        None => Caller::Command { timer: None },
    };
    let setup = Setup::new(shell, caller);
    let loaded = setup.loaded();

    let mut findings = Findings::default();
    findings.config(loaded);
    for mismatch in &setup.mismatches {
        findings.fault("paths", mismatch.to_string(), mismatch.fix());
    }
    findings.routing(&loaded.config);
    // On a host that can have no manager, such as a container, cron starts the runs.
    let needs_cron = timer.is_none() && !linger::can_start_manager(shell);
    let if_stale = if needs_cron { ADD_CRON_LINE } else { TRY_A_RUN };
    findings.state(&setup.folder, &loaded.config, if_stale, now);
    match timer {
        None if needs_cron => {
            findings.fine("timer", "there is no user manager, so cron must start the runs")
        }
        None => findings.fault(
            "timer",
            "no user manager is running, so no timer can fire",
            format!("log in as this user, or: {}", linger::fix()),
        ),
        Some(timer) => {
            let has_desktop = timer::has_desktop(shell, Some(&timer));
            findings.timer(&timer, now)?;
            if !has_desktop {
                findings.lingering("there is no desktop");
            } else if loaded.config.hooks().next().is_some() {
                findings.lingering("there is a push or a hook");
            }
            findings.installed_files(&timer, &setup.env)?;
            findings.seen_from_unit(&timer, &setup, has_desktop);
        }
    }
    Ok(findings.0)
}

impl Findings {
    fn fine(&mut self, subject: &str, observation: impl Into<String>) {
        self.0.push(Finding {
            subject: subject.to_owned(),
            observation: observation.into(),
            fix: None,
        });
    }

    fn fault(&mut self, subject: &str, observation: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Finding {
            subject: subject.to_owned(),
            observation: observation.into(),
            fix: Some(fix.into()),
        });
    }

    fn config(&mut self, loaded: &Loaded) {
        match &loaded.fault {
            Some(fault) => self.fault(
                "config",
                fault,
                "correct the file; until then, runs use the last config that loaded",
            ),
            None if loaded.files.is_empty() => {
                self.fine("config", "there is none, so only trackt is watched");
            }
            None => {
                for file in &loaded.files {
                    self.fine("config", format!("{} loads", file.display()));
                }
            }
        }
        if let Some(file) = &loaded.config.metrics_file
            && file.extension().is_none_or(|extension| extension != "prom")
        {
            self.fault(
                "metrics",
                format!("the node exporter does not read {}", file.display()),
                "give `metrics_file` a name that ends in .prom",
            );
        }
    }

    fn routing(&mut self, config: &Config) {
        let names = config.all_names();
        for hook in config.hooks() {
            let patterns = hook.routing.checks.iter().flatten();
            for pattern in patterns.filter(|pattern| !names.iter().any(|it| pattern.matches(it))) {
                self.fault(
                    &hook.id.to_string(),
                    format!("`checks` has \"{pattern}\", which matches no check"),
                    "correct the name, or take it out",
                );
            }
        }
    }

    fn state(&mut self, folder: &Folder, config: &Config, if_stale: &str, now: Moment) {
        match folder.try_writing() {
            Ok(()) => self.fine("state", format!("{} is writable", folder.path().display())),
            Err(error) => self.fault(
                "state",
                format!("the folder is not writable: {error}"),
                "free some space, or correct its permissions",
            ),
        }
        let state = store::peek(folder).unwrap_or_else(|error| {
            self.fault("state", format!("{error:#}"), "correct that, then: trackt-health run");
            State::default()
        });
        let last_run = LastRun::read(folder).latest(&state).map(|run| run.at);
        match staleness(last_run, config, now) {
            Some(cause) => self.fault("last run", cause, if_stale),
            None => {
                self.fine("last run", format!("{} ago", span(now.since(last_run.unwrap_or(now)))))
            }
        }
        for (channel, fault) in &state.faults {
            self.fault(
                &channel.to_string(),
                format!("failing since {}: {}", fault.since.brief(), fault.cause),
                "correct the cause, then: trackt-health test",
            );
        }
        self.attention_file(&state, folder, &config.attention);
    }

    fn attention_file(&mut self, state: &State, folder: &Folder, settings: &attention::Settings) {
        let is_edited = matches!(attention::holder(folder, settings), Holder::Other(_))
            && attention::can_clear(folder, settings);
        if attention::has_leftover(state, settings) {
            let fix = if is_edited { CLEAR_COMMAND } else { "empty it, or set its status to INFO" };
            self.fault("attention file", message::leftover_advice(&settings.file), fix);
        } else if is_edited {
            self.fine(
                "attention file",
                format!("someone has edited our item; `{CLEAR_COMMAND}` removes it"),
            );
        }
    }
}
