//! The timer, as the other commands see it.

use serde::{Deserialize, Serialize};

use super::request::Request;
use super::systemd::Manager;
use super::units::SERVICE;
use super::{logind, state_owner, timer_paths};
use crate::environment::{Environment, Paths};

/// Which files does a run use?
#[derive(Serialize, Deserialize)]
pub struct WhichFiles;

#[derive(Serialize, Deserialize)]
pub struct Setup {
    paths: Paths,
    variables: Vec<(String, String)>,
}

impl Request for WhichFiles {
    const NAME: &str = "files";
    type Answer = Setup;

    fn answer(&self, env: &Environment) -> Setup {
        Setup { paths: env.paths(), variables: env.own_variables() }
    }
}

/// What means the same files as a run of the service. Only a unit can say: variables come from the
/// manager, from drop-ins and from the files that those name.
pub fn environment(shell: &Environment, manager: &Manager) -> anyhow::Result<Environment> {
    let Setup { paths, variables } = manager.ask_as_is(&WhichFiles)?;
    Ok(shell.clone().without_own_variables().with(variables).following(Some(paths)))
}

/// The user manager that runs the timer, or would run it.
pub struct Timer(Manager);

impl Timer {
    pub fn find(shell: &Environment) -> Option<Self> {
        Manager::connect(shell).map(Self)
    }

    pub fn manager(&self) -> &Manager {
        &self.0
    }

    pub fn is_installed(&self) -> bool {
        self.0.has_timer()
    }

    pub fn has_desktop(&self, shell: &Environment) -> bool {
        logind::has_desktop(shell, Some(&self.0))
    }

    /// Whether a process that has left its group still ends with the run.
    pub fn ends_detached_processes(&self) -> bool {
        let mode = self.0.property(SERVICE, "KillMode").unwrap_or_default();
        mode != "process" && mode != "none"
    }

    /// The paths of its next run, if it is installed. The records are brought up to date with them.
    pub fn paths(&self, shell: &Environment) -> Option<Paths> {
        if !self.0.has_timer() {
            return None;
        }
        let of_timer = environment(shell, &self.0).ok()?;
        // Its next run would do the same, and tries again.
        let _ = timer_paths::write(shell, &of_timer.paths());
        let _ = state_owner::set(&of_timer);
        Some(of_timer.paths())
    }
}
