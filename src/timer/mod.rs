//! The timer's service as other commands see it: its manager, and requests that run
//! something in its environment.

pub mod channels;
pub mod checks;
pub mod doctor;
pub mod dry_run;
pub mod install;
pub mod request;
pub mod test_alert;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use zbus::proxy::CacheProperties;
use zbus::{Connection, OwnedObjectPath};

use self::request::Request;
use crate::base::debug::OrLog;
use crate::config::{self, Setup, TimerSettings};
use crate::sys::environment::{Environment, Paths};
use crate::sys::systemd::logind;
use crate::sys::systemd::systemctl::Manager;

// The timer, as the other commands see it.

/// Which files does a run use?
#[derive(Serialize, Deserialize)]
pub struct WhichFiles;

#[derive(Serialize, Deserialize)]
pub struct Files {
    paths: Paths,
    variables: Vec<(String, String)>,
}

impl Request for WhichFiles {
    const NAME: &str = "files";
    type Answer = Files;

    fn answer(&self, Setup { env, .. }: &Setup) -> Files {
        Files { paths: env.paths(), variables: env.own_variables() }
    }
}

/// The paths and variables that a run of the service would have. Only a unit can tell: variables
/// come from the manager, from drop-ins and from the files that those name.
pub fn environment(shell: &Environment, manager: &Manager) -> anyhow::Result<Environment> {
    let Files { paths, variables } = manager.ask_as_is(&WhichFiles)?;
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

    /// What its next run will use, if it is installed. The stored records are updated to match.
    pub fn settings(&self, shell: &Environment) -> Option<TimerSettings> {
        if !self.0.has_timer() {
            return None;
        }
        let of_timer = environment(shell, &self.0).ok()?;
        // If this fails, the next run records the same.
        config::record_as_timers(&of_timer).or_log("record which files the timer uses");
        Some(TimerSettings::of(&of_timer))
    }
}

// The names of our units, and where they are enabled.

pub const SERVICE: &str = "trackt-health.service";
pub const TIMER: &str = "trackt-health.timer";
const CHECK_SERVICE: &str = "trackt-health-check@.service";
const SERVICE_TEXT: &str = include_str!("../../units/trackt-health.service");
const ENABLING_LINK: &str = "timers.target.wants/trackt-health.timer";

/// Where a manager looks that a login or lingering starts.
fn usual_folder(env: &Environment) -> PathBuf {
    env.home.join(".config/systemd/user")
}

fn are_enabled(folder: &Path) -> bool {
    folder.join(ENABLING_LINK).exists()
}

// Makes up for a side effect of `OnFailure=`. systemd does not unload a unit while its handler is
// starting, and release 252 does not look at it again afterwards. With a handler for all services,
// the name of a `systemd-run` unit could then never be used again.

/// The name comes first.
type ListRow =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);

#[zbus::proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_service = "org.freedesktop.systemd1",
    default_path = "/org/freedesktop/systemd1"
)]
trait Manager {
    fn list_units_by_patterns(
        &self,
        states: &[&str],
        patterns: &[&str],
    ) -> zbus::Result<Vec<ListRow>>;
    fn ref_unit(&self, name: &str) -> zbus::Result<()>;
}

/// Has systemd look again at each service that is not running, which it does when a reference to
/// the unit is dropped. That changes no unit's state: systemd unloads only what it would have.
pub fn ended_services() -> zbus::Result<()> {
    zbus::block_on(async {
        let bus = Connection::session().await?;
        let manager = ManagerProxy::builder(&bus).cache_properties(CacheProperties::No);
        let manager = manager.build().await?;
        for unit in manager.list_units_by_patterns(&["inactive", "failed"], &["*.service"]).await? {
            // The reference ends with our connection.
            manager.ref_unit(&unit.0).await.or_log("refer to a unit");
        }
        Ok(())
    })
}
