//! Our own faults become checks, so that they are told once, through whichever tiers work.

use super::{Event, Tick, advance, outbox};
use crate::channel::{Channel, Trigger};
use crate::config::{CONFIG_CHECK, Config, OWN_FILES_CHECK, Policy};
use crate::moment::HOUR;
use crate::state::{Fault, LogFile, OwnFile, State};
use crate::verdict::{Reading, Verdict};

/// Reports the files that we cannot write. `trouble` is the state folder's.
pub fn report_files(state: &mut State, tick: &Tick<'_>, trouble: Option<&str>) -> Vec<Event> {
    // The log can tell of the other files for a while. Nothing tells of the log but this.
    let overdue = state.file_faults().filter(|&(id, fault)| {
        *id == OwnFile::AlertsLog.into() || tick.run.at.apart(fault.since) >= HOUR
    });
    let causes: Vec<&str> =
        trouble.into_iter().chain(overdue.map(|(_, fault)| fault.cause.as_str())).collect();
    let fault = (!causes.is_empty()).then(|| Reading::with_reasons(Verdict::Degraded, causes));
    report(state, tick, OWN_FILES_CHECK, fault)
}

/// Whether our present faults have reached a person by any tier.
pub fn someone_was_told(state: &State, config: &Config) -> bool {
    // An unwritable log is always reported as `own-files`, so that is the check to ask about.
    let told_by = |channel: &Channel| {
        let concerned = state.checks.get(OWN_FILES_CHECK).is_some_and(|record| {
            record.in_trouble() && outbox::concerns(channel, OWN_FILES_CHECK, record)
        });
        concerned
            && state
                .outboxes
                .get(&channel.id)
                .is_some_and(|outbox| !outbox.held.contains_key(OWN_FILES_CHECK))
    };
    let shown = state.escalation.as_ref().and_then(|escalation| escalation.shown.as_ref());
    !state.backlogs.contains_key(&LogFile::AlertsLog)
        || outbox::channels(config).any(told_by)
        || shown.is_some_and(|shown| shown.contains_key(OWN_FILES_CHECK))
}

/// Whether `name` is a check of ours that this config can still give rise to.
pub(super) fn applies(name: &str, config: &Config) -> bool {
    name == CONFIG_CHECK
        || name == OWN_FILES_CHECK
        || config.hooks().any(|hook| hook.id.to_string() == name)
}

pub(super) fn of_config_and_hooks(
    state: &State,
    tick: &Tick<'_>,
) -> Vec<(String, Option<Reading>)> {
    let config = tick.config_fault.map(|fault| Reading::new(Verdict::Down, fault));
    let hooks = tick.config.hooks().map(|hook| {
        let holds_news = hook.on != Trigger::Run
            && state.outboxes.get(&hook.id).is_some_and(|outbox| !outbox.held.is_empty());
        let overdue = state
            .faults
            .get(&(&hook.id).into())
            .filter(|fault| holds_news && tick.run.at.apart(fault.since) >= HOUR);
        let reason = |fault: &Fault| {
            format!("this hook has taken no news since {}: {}", fault.since.brief(), fault.cause)
        };
        (hook.id.to_string(), overdue.map(|fault| Reading::new(Verdict::Degraded, reason(fault))))
    });
    [(CONFIG_CHECK.to_owned(), config)].into_iter().chain(hooks).collect()
}

/// A check of ours exists from its first fault on.
pub(super) fn report(
    state: &mut State,
    tick: &Tick<'_>,
    name: &str,
    fault: Option<Reading>,
) -> Vec<Event> {
    if fault.is_none() && !state.checks.contains_key(name) {
        return Vec::new();
    }
    let reading = fault.unwrap_or_else(|| Reading::new(Verdict::Ok, "works again"));
    let policy = Policy { confirm_after: 1, recover_after: 1, ..tick.config.policy };
    advance(state, tick, name, policy, &reading.into())
}
