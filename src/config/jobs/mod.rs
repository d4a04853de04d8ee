//! A job that no config declares is a check all the same, from its first call on.

mod spare;

use anyhow::Context;

pub use self::spare::forget_spare;
use super::Config;
use super::checks::{self, LONGEST_NAME, MOST_CHECKS};
use crate::alert::rules::is_reserved;
use crate::base;
use crate::probe::job::{self, Limits, stored};
use crate::store::folder::Folder;

/// The jobs that have a record.
pub fn known(folder: &Folder) -> anyhow::Result<Vec<String>> {
    let mut names = stored::names(folder).context("cannot list the known jobs")?;
    names.retain(|name| fault_of(name).is_none());
    Ok(names)
}

impl Config {
    /// Those that it declares, and those that are known by their records.
    pub fn job_names(&self) -> impl Iterator<Item = &str> {
        let checks = self.checks.iter().chain(&self.switched_off);
        let jobs = checks.filter(|check| job::declared_limits(&check.source).is_some());
        jobs.map(|check| check.name.as_str())
    }
}

/// Jobs that were known first can take a config past the limit. They are still watched.
pub(super) fn excess(config: &Config) -> Option<String> {
    (config.checks.len() > MOST_CHECKS && config.job_names().next().is_some()).then(|| {
        format!("with the jobs, there are more than {MOST_CHECKS} checks: remove some of them")
    })
}

/// The limits that the config declares for a job. `None` if the name is another kind of check's.
pub(super) fn declared(config: &Config, name: &str) -> Option<Limits> {
    let check = config.check_on_or_off(name)?;
    job::declared_limits(&check.source).cloned()
}

/// The names that a job may get, best first. A failure must be recorded whatever name was typed.
pub(super) fn names_for(typed: &str) -> impl Iterator<Item = String> {
    let plain = if checks::fault_of_name(typed).is_none() {
        typed.to_owned()
    } else {
        let parts = typed.split(|c| !checks::is_name_character(c)).filter(|it| !it.is_empty());
        let joined = parts.collect::<Vec<_>>().join("-");
        let name = joined.trim_start_matches(|c: char| !c.is_alphanumeric());
        if name.is_empty() { "unnamed" } else { name }.to_owned()
    };
    let names = [plain.clone(), format!("{plain}.job"), format!("job.{plain}")];
    names.into_iter().map(within_length).filter(|name| fault_of(name).is_none())
}

/// The warning to give if the job got another `name` than was `typed`.
pub fn explain_renaming(typed: &str, name: &str) -> Option<String> {
    (typed != name).then(|| {
        let cause = fault_of(typed).unwrap_or(format!("`{typed}` is another kind of check"));
        format!("the job is recorded as `{name}`, because {cause}")
    })
}

/// A digest keeps apart two names that differ only in the part that is cut.
fn within_length(name: String) -> String {
    if name.len() <= LONGEST_NAME {
        return name;
    }
    let digest = base::digest(name.as_bytes());
    let room = LONGEST_NAME - digest.len() - 1;
    let start = (0..=room).rev().find_map(|end| name.get(..end)).unwrap_or_default();
    format!("{start}-{digest}")
}

fn fault_of(name: &str) -> Option<String> {
    if is_reserved(name) {
        return Some(format!("trackt-health uses the name `{name}` for its own faults"));
    }
    checks::fault_of_name(name).map(|fault| format!("a job {fault}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_name() {
        let first = |typed: &str| names_for(typed).next().unwrap();
        let cases = [
            ("backup", "backup"),
            ("db: backup!", "db-backup"),
            ("../b", "b"),
            ("", "unnamed"),
            ("config", "config.job"),
            ("notify.phone", "job.notify.phone"),
        ];
        for (typed, name) in cases {
            assert_eq!(first(typed), name);
        }
        let long = "é".repeat(LONGEST_NAME);
        assert_ne!(first(&format!("{long}1")), first(&format!("{long}2")));
    }
}
