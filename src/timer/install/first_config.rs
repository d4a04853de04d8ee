//! The config that is written where there is none, with each host check that works here.

use std::path::Path;

use super::Progress;
use crate::base::debug::OrLog;
use crate::base::verdict::{Reading, Verdict};
use crate::config::Setup;
use crate::config::edit::starter::{self, HostCheck, TRACKT_WATCHER};
use crate::run::checks::Selection;
use crate::sys::environment::TRACKT;
use crate::sys::files::{self, PRIVATE};
use crate::timer::request::{self, Files, Request};
use crate::timer::{self, Timer};

pub struct FirstConfig {
    pub text: String,
    /// What to say once it is written.
    pub remarks: Vec<String>,
}

/// For a command that needs a config before `install` has run. `taken` is the name of a check that
/// this command is about to add, so no first check gets it.
pub fn before_install(setup: &Setup, timer: Option<&Timer>, taken: Option<&str>) -> FirstConfig {
    let trackt = setup.env.find_trackt(&setup.settings).filter(|_| taken != Some(TRACKT));
    draw_up(setup, timer, trackt.as_deref(), taken)
}

pub(super) fn draw_up(
    setup: &Setup,
    timer: Option<&Timer>,
    trackt: Option<&Path>,
    taken: Option<&str>,
) -> FirstConfig {
    let mut all = HostCheck::all(timer::has_desktop(&setup.env, timer));
    if timer.is_some_and(has_trackt_watcher) {
        all.insert(0, HostCheck::TracktWatcher);
    }
    let displaced = all.extract_if(.., |check| Some(check.name()) == taken).next();
    let request = Request::TryChecks {
        selection: Selection::WithGates(all.iter().map(|it| it.name().to_owned()).collect()),
        config: Some(starter::watching(None, &all)),
    };
    // The service may see what this shell cannot: after `su`, the shell's bus is another user's.
    let readings = request::ask(setup, timer, Files::Callers, &request).reply.readings();
    let cannot_run = |check: &HostCheck| {
        let reading = readings.get(check.name())?;
        let has_no_verdict = reading.verdict == Verdict::Unparseable && reading.parts.is_empty();
        has_no_verdict.then_some(&reading.reasons)
    };
    let kept: Vec<_> = all.iter().copied().filter(|it| cannot_run(it).is_none()).collect();

    let file = &setup.settings.config_file;
    let mut watched: Vec<_> =
        trackt.iter().map(|it| format!("trackt ({})", it.display())).collect();
    watched.extend(kept.iter().map(|check| check.watches().to_owned()));
    let mut remarks =
        vec![format!("Wrote {}, with checks for: {}.", file.display(), watched.join(", "))];
    if let Some(check) = displaced {
        let (what, name) = (check.watches(), check.name());
        let add =
            check.add_command().replacen(&format!("add {name}"), &format!("add host-{name}"), 1);
        remarks.push(format!(
            "It leaves out {what}: your check has that one's name. To watch that too: {add}"
        ));
    }
    for check in all {
        if let Some(cause) = cannot_run(&check) {
            let (what, add) = (check.watches(), check.add_command());
            remarks.push(format!("It leaves out {what}: {cause}. To watch that later: {add}"));
        } else if let Some(reading) = readings.get(check.name()) {
            remarks.extend(advice_on_failed_units(check, reading));
        }
    }
    FirstConfig { text: starter::watching(trackt, &kept), remarks }
}

impl FirstConfig {
    pub fn write(self, setup: &Setup, say: Progress<'_>) -> anyhow::Result<()> {
        files::save(&setup.settings.config_file, self.text.as_bytes(), PRIVATE)?;
        for remark in self.remarks {
            say(remark);
        }
        Ok(())
    }
}

/// A unit that its user has masked is not wanted.
fn has_trackt_watcher(timer: &Timer) -> bool {
    let state =
        timer.systemctl.property(TRACKT_WATCHER, "LoadState").or_log("look for trackt's unit");
    state.is_some_and(|state| !["not-found", "masked"].contains(&state.as_str()))
}

/// Most hosts have a unit that failed long ago, and it would be the first alert.
fn advice_on_failed_units(check: HostCheck, reading: &Reading) -> Option<String> {
    let systemctl = match check {
        _ if reading.parts.is_empty() => return None,
        HostCheck::UserUnits => "systemctl --user",
        HostCheck::SystemUnits => "sudo systemctl",
        HostCheck::TracktWatcher | HostCheck::Disks | HostCheck::Memory | HostCheck::Online => {
            return None;
        }
    };
    let units = shlex::try_join(reading.parts.iter().map(|part| part.name.as_str())).ok()?;
    Some(format!(
        "\nOf {}, these have failed already: {units}\n  \
         To clear them:  {systemctl} reset-failed {units}\n  \
         To ignore them: trackt-health remove {} && {} --ignore {units}\n",
        check.watches(),
        check.name(),
        check.add_command()
    ))
}
