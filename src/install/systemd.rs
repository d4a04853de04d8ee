//! The user's service manager, through systemd's own commands: their errors are the ones that
//! people know how to look up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use serde::Deserialize;

use super::units::{self, SERVICE, TIMER};
use crate::environment::{DISPLAY_VARIABLES, Environment};
use crate::moment::{MINUTE, Moment};
use crate::os::command::{self, PastLimit, Termination};
use crate::text;

/// Starting the service waits for a whole run.
const PATIENCE: Duration = MINUTE.saturating_mul(7);

pub(super) struct Manager {
    session_folder: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Manager {
    /// `None` if no manager runs for this home folder.
    pub fn connect(env: &Environment) -> Option<Self> {
        let mut manager = Self { session_folder: env.session_folder(), variables: BTreeMap::new() };
        // An unusual value is quoted as $'…'.
        let listing = manager.systemctl(&["show-environment"]).ok()?.replace("=$'", "='");
        manager.variables.extend(listing.lines().flat_map(units::assignments));
        let its_home = Path::new(manager.variables.get("HOME")?).canonicalize().ok()?;
        (its_home == env.home.canonicalize().ok()?).then_some(manager)
    }

    /// Over ssh the shell has no display, but the manager has the desktop's.
    pub fn has_desktop(&self, env: &Environment) -> bool {
        env.has_display() || DISPLAY_VARIABLES.iter().any(|&name| self.variables.contains_key(name))
    }

    pub fn systemctl(&self, arguments: &[&str]) -> anyhow::Result<String> {
        output_of(self.command("systemctl").args(arguments))
    }

    pub fn property(&self, unit: &str, name: &str) -> anyhow::Result<String> {
        Ok(self.systemctl(&["show", "--value", "--property", name, unit])?.trim().to_owned())
    }

    /// What the service's `Environment=` lines set.
    pub fn service_variables(&self) -> anyhow::Result<Vec<(String, String)>> {
        Ok(units::assignments(&self.property(SERVICE, "Environment")?))
    }

    pub fn next_run(&self) -> anyhow::Result<Option<Moment>> {
        #[derive(Deserialize)]
        struct Timer {
            next: Option<u64>,
        }
        let timers: Vec<Timer> = serde_json::from_str(&self.systemctl(&[
            "list-timers",
            "--all",
            "--output=json",
            TIMER,
        ])?)?;
        let micros = timers.first().and_then(|timer| timer.next).filter(|&micros| micros > 0);
        Ok(micros.map(|micros| Moment::default().plus(Duration::from_micros(micros))))
    }

    /// The output of `program` in a transient unit that has the service's environment.
    pub fn run_like_service(&self, program: &Path, arguments: &str) -> anyhow::Result<String> {
        let mut run = self.command("systemd-run");
        run.args([
            "--wait",
            "--pipe",
            "--collect",
            "--quiet",
            "--description=trackt-health doctor",
        ]);
        run.args(
            self.service_variables()?
                .iter()
                .map(|(name, value)| format!("--setenv={name}={value}")),
        );
        let files = self.property(SERVICE, "EnvironmentFiles")?;
        run.args(
            files
                .lines()
                .filter_map(|line| line.rsplit_once(" ("))
                .map(|(file, _)| format!("--property=EnvironmentFile=-{file}")),
        );
        run.arg(format!("--setenv=PROGRAM={}", program.display()));
        // It must never end as failed: some hosts raise an alarm for every failed unit.
        output_of(run.args(["/bin/sh", "-c", &format!("\"$PROGRAM\" {arguments} 2>&1 || true")]))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("--user").env("XDG_RUNTIME_DIR", &self.session_folder);
        command
    }
}

/// Standard output, or an error with the end of standard error.
pub(super) fn output_of(process: &mut Command) -> anyhow::Result<String> {
    process.stdin(Stdio::null());
    let program = process.get_program().to_string_lossy().into_owned();
    let finished = command::run(process, Instant::now() + PATIENCE, PastLimit::Discard)
        .with_context(|| format!("cannot run {program}"))?;
    match finished.ending {
        Termination::Exited(status) if status.success() => Ok(text::decode(&finished.stdout.head)),
        Termination::Exited(_) => {
            bail!("{program}: {}", text::one_line(&text::decode(&finished.stderr.tail)))
        }
        Termination::TimedOut | Termination::Flooded => bail!("{program} did not finish"),
    }
}
