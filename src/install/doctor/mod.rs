//! Whether an alert would really get out of this host.

mod from_unit;
pub mod probe;

use std::path::Path;

use super::systemd::Manager;
use super::units::{self, TIMER};
use super::{linger, program};
use crate::channel::message;
use crate::config::{self, Config, Loaded};
use crate::environment::Environment;
use crate::moment::{Moment, span};
use crate::os::files::{self, MIB};
use crate::report::status::staleness;
use crate::slot;
use crate::state::folder::Folder;
use crate::state::{self, LastRun, State};

const TRY_A_RUN: &str = "systemctl --user start trackt-health, then: journalctl --user -u \
     trackt-health";
const REINSTALL: &str = "trackt-health install";

pub struct Finding {
    pub subject: String,
    pub observation: String,
    /// A finding with a fix is a fault.
    pub fix: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

pub fn examine(shell: &Environment, now: Moment) -> anyhow::Result<Vec<Finding>> {
    let manager = Manager::connect(shell);
    let env = shell
        .clone()
        .with(manager.as_ref().map(Manager::service_variables).transpose()?.unwrap_or_default());
    let folder = Folder::new(&env);
    let loaded = config::load(&env, &folder);

    let mut findings = Findings::default();
    findings.config(&env, &loaded);
    findings.state(&folder, &loaded.config, now);
    match manager {
        None => findings.fault(
            "timer",
            "no user manager is running, so no timer can fire",
            format!("log in as this user, or: {}", linger::FIX),
        ),
        Some(manager) => {
            findings.timer(&manager, &env, now)?;
            findings.installed_files(&manager, &env)?;
            findings.seen_from_unit(&manager, shell, &loaded.config);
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

    fn config(&mut self, env: &Environment, loaded: &Loaded) {
        match (&loaded.fault, &loaded.text) {
            (Some(fault), _) => self.fault(
                "config",
                fault,
                "correct the file; until then, runs use the last config that loaded",
            ),
            (None, Some(_)) => {
                self.fine("config", format!("{} loads", env.config_file().display()))
            }
            (None, None) => self.fine("config", "there is none, so only trackt is watched"),
        }
    }

    fn state(&mut self, folder: &Folder, config: &Config, now: Moment) {
        match folder.try_writing() {
            Ok(()) => self.fine("state", format!("{} is writable", folder.path().display())),
            Err(error) => self.fault(
                "state",
                format!("the folder is not writable: {error}"),
                "free some space, or mend its permissions",
            ),
        }
        let state = state::peek(folder).unwrap_or_else(|error| {
            self.fault("state", format!("{error:#}"), "do as that says, then: trackt-health run");
            State::default()
        });
        let last_run = LastRun::read(folder).latest(&state).map(|run| run.at);
        match staleness(last_run, config, now) {
            Some(cause) => self.fault("last run", cause, TRY_A_RUN),
            None => {
                self.fine("last run", format!("{} ago", span(now.since(last_run.unwrap_or(now)))))
            }
        }
        for (channel, fault) in &state.faults {
            self.fault(
                channel,
                format!("failing since {}: {}", fault.since.brief(), fault.cause),
                "mend the cause, then: trackt-health test",
            );
        }
        if slot::has_leftover(&state, config) {
            self.fault(
                "attention file",
                message::leftover_advice(&config.attention.file),
                "empty the file, or set its status to INFO",
            );
        }
    }

    fn timer(&mut self, manager: &Manager, env: &Environment, now: Moment) -> anyhow::Result<()> {
        const ENABLE: &str = "systemctl --user enable --now trackt-health.timer";
        let is_running = manager.property(TIMER, "SubState")? == "running";
        match (manager.property(TIMER, "UnitFileState")?.as_str(), manager.next_run()?) {
            ("", _) => self.fault("timer", "it is not installed", REINSTALL),
            ("enabled", Some(next)) => {
                self.fine("timer", format!("enabled, next run in {}", span(next.since(now))))
            }
            ("enabled", None) if is_running => {
                self.fine("timer", "enabled, and a run is in progress")
            }
            ("enabled", None) => self.fault(
                "timer",
                "it is enabled but has no next run",
                format!("{REINSTALL}, and look for drop-ins with `systemctl --user cat {TIMER}`"),
            ),
            (state, _) => self.fault("timer", format!("it is {state}, not enabled"), ENABLE),
        }
        if manager.has_desktop(env) {
            return Ok(());
        }
        if linger::is_on() {
            self.fine("lingering", "on");
        } else {
            self.fault(
                "lingering",
                "off, and there is no desktop: the timer stops when you log out",
                linger::FIX,
            );
        }
        Ok(())
    }

    fn installed_files(&mut self, manager: &Manager, env: &Environment) -> anyhow::Result<()> {
        let program = program::place(env)?;
        if program::is_this_build(&program)? {
            self.fine("binary", format!("{} is this build", program.display()));
        } else {
            self.fault(
                "binary",
                format!("{} is missing, or differs from this build", program.display()),
                REINSTALL,
            );
        }
        for (name, text) in units::texts(env, &program) {
            let file = manager.property(name, "FragmentPath")?;
            if file.is_empty() {
                self.fault("units", format!("{name} is not installed"), REINSTALL);
            } else if files::read(Path::new(&file), MIB).ok().flatten().as_deref()
                != Some(text.as_bytes())
            {
                self.fault(
                    "units",
                    format!("{file} differs from this build's"),
                    format!(
                        "{REINSTALL} (it keeps a backup; your own settings belong in a drop-in)"
                    ),
                );
            } else if manager.property(name, "NeedDaemonReload")? == "yes" {
                self.fault(
                    "units",
                    format!("{name} changed since systemd read it"),
                    "systemctl --user daemon-reload",
                );
            } else {
                self.fine("units", format!("{name} is this build's"));
            }
        }
        Ok(())
    }
}
