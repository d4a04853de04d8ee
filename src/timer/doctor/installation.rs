//! The findings about the timer, the units and the binary.

use std::path::Path;

use super::{Findings, TRY_A_RUN};
use crate::base::moment::{Moment, span};
use crate::sys::environment::Environment;
use crate::sys::systemd::logind;
use crate::timer::install::{linger, program, units};
use crate::timer::{ADD_FIRST_TRIGGER, SERVICE, TIMER, Timer};

const REINSTALL: &str = "trackt-health install";

impl Findings {
    pub(super) fn timer(&mut self, timer: &Timer, now: Moment) -> anyhow::Result<()> {
        const ENABLE: &str = "systemctl --user enable --now trackt-health.timer";
        // The timer has no next run while one is in progress. A run may start or end between two
        // of these queries, so we ask for the next run both before and after.
        let next_run = timer.systemctl.next_run(TIMER)?;
        let is_running = timer.systemctl.property(TIMER, "SubState")? == "running";
        let next_run = timer.systemctl.next_run(TIMER)?.or(next_run);
        match (timer.systemctl.property(TIMER, "UnitFileState")?.as_str(), next_run) {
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
        if timer.is_installed() && !timer.starts_after_boot()? {
            self.fault("timer", "nothing will start it after a boot", ADD_FIRST_TRIGGER);
        }
        if timer.systemctl.property(SERVICE, "ActiveState")? == "failed" {
            let result = timer.systemctl.property(SERVICE, "Result")?;
            self.fault(
                "timer",
                format!("its last run failed, with the result {result}"),
                TRY_A_RUN,
            );
        }
        Ok(())
    }

    pub(super) fn lingering(&mut self, why_needed: &str) {
        if logind::lingers() {
            self.fine("lingering", "on");
        } else {
            let observation = format!("off, and {why_needed}: the timer stops when you log out");
            self.fault("lingering", observation, linger::fix());
        }
    }

    pub(super) fn installed_files(
        &mut self,
        timer: &Timer,
        env: &Environment,
    ) -> anyhow::Result<()> {
        let program = program::place(env)?;
        if program::is_this_build(&program)? {
            self.fine("binary", format!("{} is up to date", program.display()));
        } else {
            self.fault(
                "binary",
                format!(
                    "{} is missing, or differs from the program that you ran",
                    program.display()
                ),
                REINSTALL,
            );
        }
        if let Some(other) = program::second_binary(env, &program) {
            let observation = format!("there is a second copy of the program, {}", other.display());
            // A system's binary comes later on the PATH, and is not this user's to remove.
            if other == program::own_copy(env) {
                self.fault("binary", observation, "remove it, or your shell may run that copy");
            } else {
                self.fine("binary", observation);
            }
        }
        for (name, text) in units::texts(env, &program) {
            // systemd says nothing of a template, only of an instance.
            let unit = name.replace("@.", "@any.");
            let file = timer.systemctl.property(&unit, "FragmentPath")?;
            if file.is_empty() {
                self.fault("units", format!("{name} is not installed"), REINSTALL);
            } else if !units::has_text(Path::new(&file), &text) {
                self.fault(
                    "units",
                    format!("{file} differs from the one that this version installs"),
                    format!(
                        "{REINSTALL} (it keeps a backup of your edits; your own settings belong in a drop-in)"
                    ),
                );
            } else if timer.systemctl.property(&unit, "NeedDaemonReload")? == "yes" {
                self.fault(
                    "units",
                    format!("{name} changed since systemd read it"),
                    "systemctl --user daemon-reload",
                );
            } else {
                self.fine("units", format!("{name} is up to date"));
            }
        }
        Ok(())
    }
}
