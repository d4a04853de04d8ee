//! The findings that compare what a unit sees with what this shell does.

use std::collections::BTreeMap;

use super::Findings;
use crate::base::verdict::{Reading, Verdict};
use crate::config::{Config, Setup};
use crate::run::checks::Selection;
use crate::sys::account;
use crate::timer::Timer;
use crate::timer::channels::Inspection;
use crate::timer::request::{self, Reply, Request};

const EDIT_SERVICE: &str = "give the program's full path, or add an Environment= line for a missing \
     variable with `systemctl --user edit trackt-health.service`";
const CORRECT_CHECK: &str = "correct the check, and try it with `trackt-health run --dry-run`";
const START_SERVER: &str = "start one such as dunst, or: systemctl --user import-environment \
     DISPLAY WAYLAND_DISPLAY";

struct FromUnit {
    readings: BTreeMap<String, Reading>,
    channels: Inspection,
}

fn ask_service(timer: &Timer, setup: &Setup) -> anyhow::Result<FromUnit> {
    let settings = Some(&setup.settings);
    let try_all = Request::TryChecks { selection: Selection::All, config: None };
    let readings = request::send(timer, settings, &try_all)?.readings();
    let Reply::Inspection(channels) = request::send(timer, settings, &Request::InspectChannels)?
    else {
        unreachable!("an inspection was asked for")
    };
    Ok(FromUnit { readings, channels })
}

impl Findings {
    pub(super) fn seen_from_unit(&mut self, timer: &Timer, setup: &Setup, has_desktop: bool) {
        match ask_service(timer, setup) {
            Ok(FromUnit { readings, channels }) => {
                self.checks(&readings, setup);
                self.channels(&channels, setup.config(), has_desktop);
            }
            Err(error) => self.fault(
                "checks",
                format!("cannot be tried in the timer's environment: {error:#}"),
                "look at the settings with `systemctl --user cat trackt-health.service`",
            ),
        }
    }

    fn channels(&mut self, found: &Inspection, config: &Config, has_desktop: bool) {
        match &found.toast_server {
            _ if !config.toasts_are_on() => self.fine("toast", "switched off"),
            Ok(Some(name)) => {
                self.fine("toast", format!("the timer can reach the notification server, {name}"))
            }
            Ok(None) if !has_desktop && config.hooks().next().is_none() => self.fine(
                "toast",
                "there is no desktop, push or hook, so an alert reaches only the log and the \
                 attention file",
            ),
            Ok(None) if !has_desktop => self.fine("toast", "there is no desktop"),
            Ok(None) => self.fault(
                "toast",
                "there is a desktop, but the timer finds no notification server",
                START_SERVER,
            ),
            Err(cause) => self.fault("toast", cause, "restart the notification server"),
        }
        for hook in config.hooks().map(|hook| hook.id.to_string()) {
            if found.broken_hooks.contains(&hook) {
                self.fault(
                    &hook,
                    "its program is not found in the timer's environment",
                    EDIT_SERVICE,
                );
            } else if let Some(cause) = found.broken_pushes.get(&hook) {
                self.fault(&hook, cause, "correct that, and try it with `trackt-health test`");
            } else {
                self.fine(&hook, "not tried: `trackt-health test` sends it a test");
            }
        }
    }

    /// A check that is DOWN everywhere is doing its job, and is no fault of the installation.
    fn checks(&mut self, in_unit: &BTreeMap<String, Reading>, setup: &Setup) {
        let bad = in_unit.iter().filter(|(_, reading)| reading.verdict.is_bad());
        let selection = Selection::WithoutGates(bad.map(|(name, _)| name.clone()).collect());
        let in_shell =
            Request::TryChecks { selection, config: None }.answer(setup, None).readings();
        let lacked =
            if in_shell.is_empty() { Vec::new() } else { account::lacked_by_user_manager() };
        for (name, reading) in in_unit {
            let subject = format!("check {name}");
            if !reading.verdict.is_bad() {
                self.fine(&subject, "OK in the timer's environment");
                continue;
            }
            let said =
                format!("{} in the timer's environment: {}", reading.verdict, reading.reasons);
            let shell = in_shell.get(name).unwrap_or(reading);
            let has_no_verdict = reading.verdict == Verdict::Unparseable;
            if !shell.verdict.is_bad() || (has_no_verdict && shell.verdict != reading.verdict) {
                let contrast = format!("{} in this shell, but {said}", shell.verdict);
                self.fault(&subject, contrast, fix_for_check(EDIT_SERVICE, &lacked));
            } else if has_no_verdict {
                self.fault(&subject, said, fix_for_check(CORRECT_CHECK, &lacked));
            } else {
                self.fine(&subject, format!("runs correctly, and is {said}"));
            }
        }
    }
}

/// `lacked` are the groups that the user has and their manager has not. They are the likelier cause.
fn fix_for_check(otherwise: &str, lacked: &[String]) -> String {
    if lacked.is_empty() {
        return otherwise.to_owned();
    }
    format!(
        "the user manager started before you were added to {}. If the check needs that, {}. \
         Otherwise, {otherwise}",
        lacked.join(", "),
        account::restart_advice()
    )
}
