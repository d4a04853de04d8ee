//! A child process with the service's variables, for an asker that is a unit already. A drop-in
//! belongs to one unit, so `trackt-health-check@.service` has to fetch those of the service.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, bail};

use super::request::{Question, Request};
use super::unit;
use crate::environment::Environment;
use crate::service::systemd::Manager;
use crate::service::unit_file;
use crate::service::units::{SERVICE, SERVICE_TEXT};

/// Starts of the keys that are made up for here, or that cannot change what a check sees.
const NO_DIFFERENCE: [&str; 7] =
    ["Environment", "Nice", "IOScheduling", "CPUScheduling", "Log", "Syslog", "SuccessExitStatus"];

pub struct StandIn {
    variables: Vec<(String, String)>,
    /// A setting of the service that a child cannot be given.
    pub difference: Option<String>,
}

impl StandIn {
    pub(super) fn of_service(manager: &Manager) -> anyhow::Result<Self> {
        let settings = unit::settings_of_service(manager)?;
        let mut variables = unit_file::assignments(&manager.property(SERVICE, "Environment")?);
        for line in manager.property(SERVICE, "EnvironmentFiles")?.lines() {
            let pattern = line.rsplit_once(" (ignore_errors=").map_or(line, |(path, _)| path);
            for file in glob::glob(pattern)?.flatten() {
                variables.extend(variables_in(&file)?);
            }
        }
        variables.extend(config_variable(manager)?);

        let shipped = unit_file::service_settings(SERVICE_TEXT);
        let mut added = settings.iter().filter(|setting| !shipped.contains(setting));
        let difference = added.find(|(key, _)| {
            unit::is_copied(key) && !NO_DIFFERENCE.iter().any(|start| key.starts_with(start))
        });
        let difference = difference.map(|(key, _)| format!("{SERVICE} has its own {key}="));
        Ok(Self { variables, difference })
    }

    pub fn ask<Q: Question>(self, question: &Q) -> anyhow::Result<Q::Answer> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["doctor", "--from-unit"]).envs(self.variables);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let request = Request::encode(question, None, Vec::new())?;
        child.stdin.take().context("it has no input")?.write_all(&request)?;
        serde_json::from_slice(&child.wait_with_output()?.stdout).context("it gave no answer")
    }
}

/// A drop-in may name the config on the service's command line, where systemd has filled in `%h`.
fn config_variable(manager: &Manager) -> anyhow::Result<Option<(String, String)>> {
    let start = manager.property(SERVICE, "ExecStart")?.replace("--config=", "--config ");
    let file = start.split_once(" --config ").and_then(|(_, rest)| rest.split(" ; ").next());
    let file = file.map(|file| file.trim_end_matches(" run").to_owned());
    Ok(file.map(|file| (Environment::CONFIG.to_owned(), file)))
}

/// A value that goes on over several lines is refused rather than misread.
fn variables_in(file: &Path) -> anyhow::Result<Vec<(String, String)>> {
    let text = unit_file::read(file)?;
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let mut variables = Vec::new();
    for (name, value) in lines.filter_map(|line| line.split_once('=')) {
        let value = value.trim();
        let is_plain = !value.starts_with(['"', '\'']) && !value.contains('\\');
        let value = match shlex::split(value).as_deref() {
            _ if is_plain => value.to_owned(),
            Some([word]) => word.clone(),
            _ => bail!("the value of {name} in {} is not one word on one line", file.display()),
        };
        variables.push((name.trim().to_owned(), value));
    }
    Ok(variables)
}
