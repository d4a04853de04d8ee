//! Finds a config to work with. A typo must not end the watch, so this cannot fail.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use log::debug;

use super::assemble::{Assembly, trackt_check};
use super::checks::MOST_CHECKS;
use super::setup::Setup;
use super::texts::{Texts, absence_of};
use super::{Config, jobs, last_good};
use crate::alert::{self, Policy};
use crate::base::debug::OrLog;
use crate::probe::job::Limits;
use crate::probe::nothing;
use crate::store;
use crate::sys::environment::{Environment, TRACKT};

#[derive(Clone)]
pub struct Loaded {
    pub config: Config,
    /// The files that loaded.
    pub files: Vec<PathBuf>,
    /// The text to store as the last good copy.
    pub text: Option<String>,
    /// Why the config was refused, or a part of it taken from the last good copy.
    pub fault: Option<String>,
    /// False if the list of checks is not known. A check that is missing from it must then not be
    /// taken for removed.
    pub complete: bool,
}

pub(super) fn load(setup: &Setup) -> Loaded {
    load_with(jobs::known(&setup.folder), setup)
}

/// The config once the spare names that are due to go are forgotten.
pub fn without_spare_jobs(setup: &Setup) -> Loaded {
    let loaded = setup.loaded().clone();
    if loaded.complete && jobs::forget_spare(&loaded.config) { load(setup) } else { loaded }
}

/// The name that a job gets, the config as it will be once that job is known, and the limits that
/// it declares for the job.
pub fn load_for_job(setup: &Setup, typed: &str) -> anyhow::Result<(String, Loaded, Limits)> {
    let known = jobs::known(&setup.folder).or_log("list the jobs").unwrap_or_default();
    for name in jobs::names_for(typed) {
        let is_new = !known.contains(&name);
        let with_it = known.iter().cloned().chain(is_new.then(|| name.clone())).collect();
        let loaded = load_with(Ok(with_it), setup);
        if let Some(declared) = jobs::declared(&loaded.config, &name) {
            if is_new && jobs::excess(&loaded.config).is_some() {
                ensure!(
                    loaded.complete && jobs::forget_spare(&loaded.config),
                    "it is past the limit of {MOST_CHECKS} checks"
                );
                return load_for_job(setup, typed);
            }
            return Ok((name, loaded, declared));
        }
    }
    bail!("`{typed}` is another kind of check: give the job a name of its own")
}

fn load_with(known: anyhow::Result<Vec<String>>, setup: &Setup) -> Loaded {
    let jobs = known.as_deref().unwrap_or_default();
    let mut loaded = load_or_fall_back(setup.assembly(jobs));
    loaded.complete &= known.is_ok();
    let of_jobs = known.err().map(|error| format!("{error:#}"));
    // Unknown jobs explain a config that is refused for a missing gate, so they are reported first.
    loaded.fault = of_jobs.or(loaded.fault).or_else(|| jobs::excess(&loaded.config));
    loaded.files.iter().for_each(|file| debug!("config: read {}", file.display()));
    loaded
}

fn load_or_fall_back(assembly: Assembly<'_>) -> Loaded {
    load_files(assembly).unwrap_or_else(|fault| {
        let copy = last_good::read(assembly.settings, assembly.folder)
            .or_log("read the last good config")
            .flatten();
        let last_good = copy.and_then(|texts| assembly.last_good_config_of(&texts));
        let fallback = if last_good.is_some() { "its last good copy" } else { "the defaults" };
        debug!("config: using {fallback}, because of {fault:#}");
        Loaded {
            complete: last_good.is_some(),
            config: last_good.unwrap_or_else(|| without_file(assembly, false)),
            files: Vec::new(),
            text: None,
            fault: Some(format!("{fault:#}")),
        }
    })
}

/// Loads `file`, or else the config in effect, with no last good copy to fall back on. The jobs that
/// this host knows may be its gates.
pub fn validate(setup: &Setup, file: Option<PathBuf>) -> anyhow::Result<Config> {
    let is_named = file.is_some() || setup.settings.is_set(Environment::CONFIG);
    let texts = Texts::read(file.unwrap_or_else(|| setup.settings.config_file.clone()))?;
    let main = &texts.main.path;
    if texts.is_absent() || !texts.main_exists && (is_named || main.is_symlink()) {
        bail!(absence_of(main));
    }
    let jobs = jobs::known(&setup.folder).or_log("list the jobs").unwrap_or_default();
    setup.assembly(&jobs).config_of(&texts)
}

/// Whether there is no config and none was lost, so that writing a first one can do no harm.
pub fn is_yet_to_be_written(setup: &Setup) -> bool {
    Texts::read(setup.settings.config_file.clone()).is_ok_and(|texts| {
        texts.is_absent()
            && !texts.main.path.is_symlink()
            && last_good::ensure_config_not_lost(&texts, &setup.env, &setup.settings, &setup.folder)
                .is_ok()
    })
}

fn load_files(assembly: Assembly<'_>) -> anyhow::Result<Loaded> {
    let Assembly { env, settings, folder, .. } = assembly;
    let mut texts = Texts::read(settings.config_file.clone())?;
    let fault = last_good::refill_emptied(&mut texts, settings, folder)?;
    last_good::ensure_config_not_lost(&texts, env, settings, folder)?;
    let main = &texts.main.path;
    if !texts.main_exists && (settings.is_set(Environment::CONFIG) || main.is_symlink()) {
        bail!(absence_of(main));
    }
    let (config, text) = if texts.is_absent() {
        debug!("config: there is no file, so the defaults apply");
        (without_file(assembly, true), None)
    } else {
        (assembly.config_of(&texts)?, Some(last_good::encode(&texts)))
    };
    let present = texts.iter().filter(|file| texts.main_exists || file.path != *main);
    let files = present.map(|file| file.path.clone()).collect();
    Ok(Loaded { config, files, text, fault, complete: true })
}

/// With no config, trackt is watched. If it is not found and `trackt_is_expected`, its check says so.
fn without_file(assembly: Assembly<'_>, trackt_is_expected: bool) -> Config {
    let check =
        trackt_check(assembly.env.find_trackt(assembly.settings).as_deref(), Policy::default());
    // A host that only has jobs needs no trackt. But a trackt that has gone missing stays a fault.
    let only_has_jobs = || {
        let never_had_trackt =
            |state: alert::State| nothing::was_always_so(state.checks.get(TRACKT));
        !assembly.jobs.is_empty() && store::peek(assembly.folder).is_ok_and(never_had_trackt)
    };
    let is_needless = nothing::is(&check.source) && (!trackt_is_expected || only_has_jobs());
    assembly.config_with(if is_needless { Vec::new() } else { vec![check] })
}
