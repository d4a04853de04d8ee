//! `install` makes the timer use the files that this person means, or says that it does not.

use std::path::Path;

use anyhow::ensure;

use super::{Progress, units};
use crate::base::text::for_shell;
use crate::config::{self, Caller, Setup, TimerSettings};
use crate::store::folder::Folder;
use crate::sys::environment::Environment;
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
    /// Gives the environment that the timer's runs get from now on.
    pub fn agree(&self, say: Progress<'_>) -> anyhow::Result<Environment> {
        let mut of_timer = self.timers_environment()?;
        if self.hand_over_xdg_paths(&of_timer, say)? {
            of_timer = self.timers_environment()?;
        }
        self.name_inherited_paths(&of_timer, say)?;
        let settings = Some(TimerSettings::of(&of_timer));
        for mismatch in Setup::resolve(self.shell, Caller::OtherCommand, settings).mismatches {
            ensure!(
                !mismatch.is_named,
                "{mismatch}: another setting overrides ours. Find it with `systemctl --user cat \
                 {SERVICE}`, remove it, and install again"
            );
            say(format!("Warning: {mismatch}. To fix that, {}", mismatch.fix()));
        }
        config::record_as_timers(&of_timer)?;
        Ok(of_timer)
    }

    fn timers_environment(&self) -> anyhow::Result<Environment> {
        let Some(timer) = self.timer else {
            // A later manager, or cron, has neither this shell's XDG folders nor its toast setting.
            let unset = ["XDG_CONFIG_HOME", "XDG_STATE_HOME", Environment::NOTIFY];
            let unset = unset.map(|name| (name.to_owned(), String::new()));
            let kept = units::variables(self.unit_folder, &self.shell.home)?;
            return Ok(self.shell.clone().with(unset).with(kept));
        };
        timer.systemctl.run(&["daemon-reload"])?;
        timer.environment(self.shell)
    }

    /// Where only the XDG folders differ, the timer gets this shell's path. But files that the
    /// timer is using stay, or a repeated `install` from another shell would abandon its state.
    fn hand_over_xdg_paths(&self, timer: &Environment, say: Progress<'_>) -> anyhow::Result<bool> {
        let (of_shell, of_timer) = (self.shell.paths(), timer.paths());
        let config = |env: &Environment| env.config_file().exists();
        let state = |env: &Environment| Folder::new(env, env.state_folder()).has_been_ours();
        let stays = |is_in_use: &dyn Fn(&Environment) -> bool| {
            is_in_use(timer) && (self.was_installed || !is_in_use(self.shell))
        };
        let pairs = [
            (Environment::CONFIG, of_shell.config_file, of_timer.config_file, stays(&config)),
            (Environment::STATE, of_shell.state_folder, of_timer.state_folder, stays(&state)),
        ];
        let mut has_changed = false;
        for (variable, of_shell, of_timer, stays) in pairs {
            if is_same_file(&of_shell, &of_timer) || timer.variable(variable).is_some() {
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
    fn name_inherited_paths(&self, timer: &Environment, say: Progress<'_>) -> anyhow::Result<()> {
        let drop_ins = match self.timer {
            Some(timer) => timer.systemctl.drop_ins(SERVICE)?,
            None => vec![units::file(self.unit_folder)],
        };
        let of_shell = [self.shell.config_file(), self.shell.state_folder()];
        for (variable, path) in timer.overridden_paths() {
            if self.shell.variable(variable).is_some() || of_shell.contains(&path) {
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
