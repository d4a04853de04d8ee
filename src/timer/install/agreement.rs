//! `install` makes the timer use the files that this person means, or says that it does not.

use std::path::Path;

use anyhow::ensure;

use super::{Progress, units};
use crate::base::text::for_shell;
use crate::config::{self, Caller, Setup};
use crate::store::folder::Folder;
use crate::sys::environment::{Environment, Settings};
use crate::sys::files::is_same_file;
use crate::sys::systemd::unit_file;
use crate::timer::{SERVICE, Timer};

/// The units that are being installed, and what will run them.
pub(super) struct Target<'a> {
    pub shell: &'a Environment,
    pub timer: Option<&'a Timer>,
    pub unit_folder: &'a Path,
    pub was_installed: bool,
}

impl Target<'_> {
    /// Gives what the timer's runs use from now on.
    pub fn agree(&self, say: Progress<'_>) -> anyhow::Result<Setup> {
        let mut of_timer = self.timers_settings()?;
        if self.hand_over_xdg_paths(&of_timer, say)? {
            of_timer = self.timers_settings()?;
        }
        self.name_inherited_paths(&of_timer, say)?;
        let setup = Setup::new(self.shell, Caller::AsTimer(of_timer));
        for mismatch in &setup.mismatches {
            ensure!(
                !mismatch.is_named,
                "{mismatch}: another setting overrides ours. Find it with `systemctl --user cat \
                 {SERVICE}`, remove it, and install again"
            );
            say(format!("Warning: {mismatch}. To fix that, {}", mismatch.fix()));
        }
        config::record_as_timers(&self.shell.home, &setup.settings)?;
        Ok(setup)
    }

    fn timers_settings(&self) -> anyhow::Result<Settings> {
        let Some(timer) = self.timer else {
            // A later manager, or cron, has neither this shell's XDG folders nor its toast setting.
            let unset = ["XDG_CONFIG_HOME", "XDG_STATE_HOME", Environment::NOTIFY];
            let unset = unset.map(|name| (name.to_owned(), String::new()));
            let kept = units::variables(self.unit_folder, &self.shell.home)?;
            return Ok(self.shell.with(unset.into_iter().chain(kept)).settings());
        };
        timer.systemctl.run(&["daemon-reload"])?;
        timer.settings_of_service()
    }

    /// Where only the XDG folders differ, the timer gets this shell's path. But files that the
    /// timer is using stay, or a repeated `install` from another shell would abandon its state.
    fn hand_over_xdg_paths(&self, timer: &Settings, say: Progress<'_>) -> anyhow::Result<bool> {
        let shell = self.shell.settings();
        let (of_shell, of_timer) = (shell.paths(), timer.paths());
        let config = |of: &Settings| of.config_file.exists();
        let state =
            |of: &Settings| Folder::new(self.shell, of.state_folder.clone()).has_been_ours();
        let stays = |is_in_use: &dyn Fn(&Settings) -> bool| {
            is_in_use(timer) && (self.was_installed || !is_in_use(&shell))
        };
        let pairs = [
            (Environment::CONFIG, of_shell.config_file, of_timer.config_file, stays(&config)),
            (Environment::STATE, of_shell.state_folder, of_timer.state_folder, stays(&state)),
        ];
        let mut has_changed = false;
        for (variable, of_shell, of_timer, stays) in pairs {
            if is_same_file(&of_shell, &of_timer) || timer.is_set(variable) {
                continue;
            }
            if stays {
                let kept = of_timer.display();
                say(format!("The timer has other XDG folders than this shell, and keeps {kept}."));
                continue;
            }
            units::add(self.unit_folder, &[units::line_for(variable, &of_shell)])?;
            say(format!(
                "The timer has other XDG folders than this shell, so {} gives it {}.",
                units::file(self.unit_folder).display(),
                of_shell.display()
            ));
            has_changed = true;
        }
        Ok(has_changed)
    }

    /// Names the paths that an earlier `install` or a drop-in gave the timer, and this shell did not.
    fn name_inherited_paths(&self, timer: &Settings, say: Progress<'_>) -> anyhow::Result<()> {
        let drop_ins = match self.timer {
            Some(timer) => timer.systemctl.drop_ins(SERVICE)?,
            None => vec![units::file(self.unit_folder)],
        };
        let shell = self.shell.settings();
        for (variable, path) in timer.overridden_paths() {
            if shell.is_set(variable) || path == shell.config_file || path == shell.state_folder {
                continue;
            }
            let sets_it = |file: &&Path| {
                let lines = units::lines_of(&unit_file::read(file).unwrap_or_default());
                lines.iter().any(|line| line.contains(&format!("{variable}=")))
            };
            let source = match drop_ins.iter().map(AsRef::as_ref).rfind(sets_it) {
                Some(file) => file.display().to_string(),
                None => format!("the environment of {SERVICE}"),
            };
            say(format!(
                "The timer keeps {variable}={}, from {source}. To reset it, delete it there and \
                 run `trackt-health install` again.",
                for_shell(&path)
            ));
        }
        Ok(())
    }
}
