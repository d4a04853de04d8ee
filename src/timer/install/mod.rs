//! Putting trackt-health on a host, and taking it off.

mod agreement;
pub mod first_config;
pub mod linger;
pub mod program;
mod removal;
pub mod units;

use std::path::{Path, PathBuf};

use self::agreement::Target;
pub use self::removal::uninstall;
use super::{ADD_FIRST_TRIGGER, SERVICE, TIMER, Timer, are_enabled, usual_folder};
use crate::base::moment::Moment;
use crate::config::Setup;
use crate::store::folder::Folder;
use crate::store::takeover;
use crate::sys::environment::Environment;
use crate::sys::systemd::logind;
use crate::timer;

/// Gets a sentence for each thing that was done, as it happens.
pub type Progress<'a> = &'a dyn Fn(String);

pub struct Installed {
    pub program: PathBuf,
    /// What the timer's runs use.
    pub setup: Setup,
    pub schedule: Schedule,
    pub has_desktop: bool,
}

pub enum Schedule {
    /// The next run, once systemd has set it. The service has run once.
    Timer(Option<Moment>),
    /// The user is logged out, and this command would start their manager.
    NeedsLingering(String),
    NoManager,
}

pub fn install(
    shell: &Environment,
    may_linger: bool,
    say: Progress<'_>,
) -> anyhow::Result<Installed> {
    let program = program::install(shell, say)?;
    if let Some(other) = program::second_binary(shell, &program) {
        say(format!(
            "Warning: the timer runs {}, and there is a second binary, {}. Remove the one that \
             you do not upgrade.",
            program.display(),
            other.display()
        ));
    }

    let mut timer = Timer::find(shell);
    let has_desktop = timer::has_desktop(shell, timer.as_ref());
    let can_have_manager = timer.is_some() || linger::can_start_manager(shell);
    let began_lingering = may_linger && can_have_manager && !has_desktop && linger::turn_on();
    if began_lingering && timer.is_none() {
        timer = linger::await_manager(shell);
    }

    let prepared = prepare(shell, timer.as_ref(), &program, say);
    if began_lingering {
        let folder = match &prepared {
            Ok(setup) => &*setup.folder,
            Err(_) => &folder_of(shell),
        };
        linger::note_as_ours(folder, "You have no desktop here", say);
    }
    let setup = prepared?;
    linger::note_choice(&setup.folder, may_linger);
    let schedule = match &timer {
        Some(timer) => Schedule::Timer(start(timer, say)?),
        None if can_have_manager && !logind::lingers() => Schedule::NeedsLingering(linger::fix()),
        None => Schedule::NoManager,
    };
    if timer.is_some() && !has_desktop {
        linger::warn_if_off(say);
    } else if timer.is_some() && setup.config().hooks().next().is_some() {
        linger::for_hooks(&setup.folder, say);
    }
    Ok(Installed { program, setup, schedule, has_desktop })
}

/// Writes the units and the config, and gives what the timer's runs use.
fn prepare(
    shell: &Environment,
    timer: Option<&Timer>,
    program: &Path,
    say: Progress<'_>,
) -> anyhow::Result<Setup> {
    let unit_folder = &match timer {
        Some(timer) => timer.systemctl.unit_folder()?,
        None => usual_folder(shell),
    };
    let was_installed = are_enabled(unit_folder);
    let had_old_script =
        units::are_the_old_scripts(unit_folder) || takeover::is_old_scripts(&folder_of(shell));
    units::install(shell, unit_folder, program, say)?;
    let setup = Target { shell, timer, unit_folder, was_installed }.agree(say)?;
    if setup.config_is_yet_to_be_written() {
        let trackt = shell
            .find_trackt(&setup.settings)
            .or_else(|| had_old_script.then(|| shell.usual_trackt()));
        let has_desktop = timer::has_desktop(shell, timer);
        first_config::write(&setup, timer, trackt.as_deref(), has_desktop, say)?;
    }
    Ok(setup)
}

/// The state folder that the shell means by itself.
fn folder_of(shell: &Environment) -> Folder {
    Folder::new(shell, shell.settings().state_folder)
}

/// Starts the timer and a first run. Gives the time of the second run.
fn start(timer: &Timer, say: Progress<'_>) -> anyhow::Result<Option<Moment>> {
    // Both start in one call, so that a timer that is due at once joins this run and adds no second.
    timer.systemctl.run(&["stop", TIMER])?;
    timer.systemctl.run(&["start", TIMER, SERVICE])?;
    say(format!("Started {TIMER}."));
    if !timer.starts_after_boot()? {
        say(format!("Warning: nothing will start the timer after a boot: {ADD_FIRST_TRIGGER}."));
    }
    anyhow::ensure!(
        timer.systemctl.property(TIMER, "SubState")? != "elapsed",
        "the timer has no next run: look for drop-ins with `systemctl --user cat {TIMER}`"
    );
    timer.systemctl.next_run(TIMER)
}
