//! The findings that compare what a unit sees with what this shell does.

use anyhow::Context;

use super::Findings;
use super::probe::{self, View};
use crate::config::Config;
use crate::environment::Environment;
use crate::install::systemd::Manager;
use crate::install::units::SERVICE;
use crate::verdict::Verdict;

const EDIT_SERVICE: &str = "give the program's full path, or set what it needs with `systemctl \
     --user edit trackt-health.service`";
const START_SERVER: &str = "start one such as dunst, or: systemctl --user import-environment \
     DISPLAY WAYLAND_DISPLAY";

fn view_from_unit(manager: &Manager) -> anyhow::Result<View> {
    let output = manager.run_like_service(&std::env::current_exe()?, "doctor --from-unit")?;
    serde_json::from_str(&output).with_context(|| format!("it printed \"{}\"", output.trim()))
}

impl Findings {
    pub(super) fn seen_from_unit(
        &mut self,
        manager: &Manager,
        shell: &Environment,
        config: &Config,
    ) {
        let view = match view_from_unit(manager) {
            Ok(view) => view,
            Err(error) => {
                let observation = format!("cannot be tried from a unit: {error:#}");
                return self.fault("checks", observation, "see `journalctl --user -e`");
            }
        };
        self.paths(&view, shell);
        self.checks(&view, config);
        self.channels(&view, config, manager.has_desktop(shell));
    }

    fn paths(&mut self, view: &View, shell: &Environment) {
        let paths = [
            (Environment::CONFIG, &view.config_file, shell.config_file()),
            (Environment::STATE, &view.state_folder, shell.state_folder()),
        ];
        for (variable, of_unit, of_shell) in
            paths.into_iter().filter(|(_, of_unit, of_shell)| *of_unit != of_shell)
        {
            let observation = format!(
                "the timer uses {}, but this shell uses {}",
                of_unit.display(),
                of_shell.display()
            );
            self.fault(
                "paths",
                observation,
                format!("give {variable} the same value in your shell and in {SERVICE}"),
            );
        }
    }

    fn channels(&mut self, view: &View, config: &Config, has_desktop: bool) {
        match &view.toast_server {
            _ if !config.toast => self.fine("toast", "switched off"),
            Ok(Some(name)) => self.fine("toast", format!("{name} answers from a unit")),
            Ok(None) if !has_desktop && config.hooks.is_empty() => {
                self.fine("toast", "there is no desktop, and no hook: only the files will tell")
            }
            Ok(None) if !has_desktop => self.fine("toast", "there is no desktop"),
            Ok(None) => self.fault(
                "toast",
                "there is a desktop, but a unit finds no notification server",
                START_SERVER,
            ),
            Err(cause) => self.fault("toast", cause, "restart the notification server"),
        }
        for hook in &config.hooks {
            if view.broken_hooks.contains(&hook.channel) {
                self.fault(&hook.channel, "its program is not found from a unit", EDIT_SERVICE);
            } else {
                self.fine(&hook.channel, "not called here: `trackt-health test` does that");
            }
        }
    }

    /// A check that is DOWN everywhere is doing its job, and is no fault of the installation.
    fn checks(&mut self, view: &View, config: &Config) {
        let mut doubted = config.clone();
        doubted.checks.retain(|check| {
            view.readings
                .iter()
                .any(|(name, reading)| *name == check.name && reading.verdict.is_bad())
        });
        doubted.checks.iter_mut().for_each(|check| check.after.clear());
        let in_shell = probe::readings(&doubted);
        for (name, reading) in &view.readings {
            let subject = format!("check {name}");
            let said = format!("{} from a unit: {}", reading.verdict, reading.reasons);
            let Some((_, shell)) = in_shell.iter().find(|(other, _)| other == name) else {
                self.fine(&subject, "OK from a unit");
                continue;
            };
            let has_no_verdict = reading.verdict == Verdict::Unparseable;
            if !shell.verdict.is_bad() || (has_no_verdict && shell.verdict != reading.verdict) {
                let contrast = format!("{} in this shell, but {said}", shell.verdict);
                self.fault(&subject, contrast, EDIT_SERVICE);
            } else if has_no_verdict {
                self.fault(&subject, said, "correct it, and try it with `run --dry-run`");
            } else {
                self.fine(&subject, said);
            }
        }
    }
}
