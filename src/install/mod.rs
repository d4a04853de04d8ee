//! Putting trackt-health on a host, taking it off, and finding out whether it works there.

pub mod doctor;
mod linger;
mod program;
mod systemd;
mod units;

use std::path::{Path, PathBuf};

use systemd::Manager;
use units::{SERVICE, TIMER};

use crate::config::{self, starter};
use crate::environment::Environment;
use crate::moment::Moment;
use crate::os::files::{self, PRIVATE};
use crate::slot;
use crate::state::folder::{Folder, SLOT_CLAIM};
use crate::state::{SlotClaim, takeover};
use crate::tick;

/// Gets a sentence for each thing that was done, as it happens.
pub type Progress<'a> = &'a dyn Fn(String);

pub struct Installed {
    pub program: PathBuf,
    /// The environment that the timer's runs get.
    pub env: Environment,
    pub schedule: Schedule,
    pub has_desktop: bool,
}

pub enum Schedule {
    /// The next run, once systemd has set it. The service has run once.
    Timer(Option<Moment>),
    NoManager,
}

pub fn install(
    env: &Environment,
    may_linger: bool,
    say: Progress<'_>,
) -> anyhow::Result<Installed> {
    let program = program::install(env, say)?;
    let had_old_script =
        units::are_the_old_scripts(env) || takeover::is_old_scripts(&Folder::new(env));
    units::install(env, &program, say)?;
    let manager = Manager::connect(env);
    let variables = match &manager {
        Some(manager) => {
            manager.systemctl(&["daemon-reload"]).and_then(|_| manager.service_variables())?
        }
        None => units::kept_variables(env)?,
    };
    let env = env.clone().with(variables);
    write_starter_config(&env, had_old_script, say)?;

    let Some(manager) = manager else {
        return Ok(Installed {
            program,
            has_desktop: env.has_display(),
            env,
            schedule: Schedule::NoManager,
        });
    };
    // Together, so that a timer that is due at once joins this run rather than add another.
    manager.systemctl(&["stop", TIMER])?;
    manager.systemctl(&["start", TIMER, SERVICE])?;
    say(format!("Started {TIMER}."));
    let has_desktop = manager.has_desktop(&env);
    if !has_desktop {
        linger::arrange(&env, may_linger, say);
    }
    Ok(Installed { program, env, schedule: Schedule::Timer(manager.next_run()?), has_desktop })
}

pub fn uninstall(env: &Environment, say: Progress<'_>) -> anyhow::Result<()> {
    let manager = Manager::connect(env);
    let variables = match &manager {
        Some(manager) => manager.service_variables()?,
        None => units::kept_variables(env)?,
    };
    if let Some(manager) = &manager {
        // A unit that was never installed cannot be stopped, and need not be.
        let _ = manager.systemctl(&["stop", TIMER, SERVICE]);
    }
    let unit_env = env.clone().with(variables);
    release_slot(&unit_env, say)?;
    units::uninstall(env, say)?;
    if let Some(manager) = &manager {
        manager.systemctl(&["daemon-reload"])?;
        let _ = manager.systemctl(&["reset-failed", SERVICE]);
    }
    linger::undo(&unit_env, say);
    program::uninstall(env, say)?;
    say(format!(
        "The config and the logs are kept: {} and {}",
        unit_env.config_file().display(),
        unit_env.state_folder().display()
    ));
    Ok(())
}

fn write_starter_config(
    env: &Environment,
    had_old_script: bool,
    say: Progress<'_>,
) -> anyhow::Result<()> {
    let file = env.config_file();
    if file.symlink_metadata().is_ok() {
        return Ok(());
    }
    let trackt = env.find_trackt().or_else(|| had_old_script.then(|| env.usual_trackt()));
    let (text, watched) = match &trackt {
        Some(program) => (starter::watching_trackt(program), program.as_path()),
        None => (starter::watching_home_disk(), Path::new("the home folder's disk")),
    };
    files::save(&file, text.as_bytes(), PRIVATE)?;
    say(format!("Wrote {}, which watches {}.", file.display(), watched.display()));
    Ok(())
}

fn release_slot(env: &Environment, say: Progress<'_>) -> anyhow::Result<()> {
    let folder = Folder::new(env);
    if !folder.has_been_ours() {
        return Ok(());
    }
    let mut config = config::load(env, &folder).config;
    config.attention.enabled = false;
    let holds_slot = || SlotClaim::read(&folder).map(|found| found.good().is_some());
    let held = holds_slot()?;
    tick::edit_state(env, &config, |store, now| {
        slot::reconcile(store, &config, now);
        Ok(())
    })?;
    anyhow::ensure!(
        !holds_slot()?,
        "could not release {}: `trackt-health status` says why, and the earlier text is in {}",
        config.attention.file.display(),
        folder.file(SLOT_CLAIM).display()
    );
    if held {
        say(format!("Released {}.", config.attention.file.display()));
    }
    Ok(())
}
