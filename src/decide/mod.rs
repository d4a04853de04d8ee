//! Every decision, as functions of the state, the readings and the time. Nothing here touches a
//! clock, a file or a bus. What should be written down comes back as [`Event`]s; what should be
//! told waits in the state's outboxes.

mod escalation;
mod flapping;
pub mod mute;
pub mod news;
pub mod outbox;
pub mod own_faults;
#[cfg(test)]
mod tests;
mod track;

use std::time::Duration;

use crate::check::{Observation, Observations};
use crate::config::{Config, Policy};
use crate::journal::Event;
use crate::moment::{MINUTE, Moment};
use crate::state::history::Change;
use crate::state::{Mute, Record, RunStamp, State, Why};
use crate::verdict::Verdict;

/// The timer's interval, for counting runs when `last_run` is lost.
const USUAL_INTERVAL: Duration = MINUTE.saturating_mul(5);

/// The inputs of one run.
pub struct Tick<'a> {
    pub config: &'a Config,
    /// False if the config may lack checks that are still wanted.
    pub config_is_complete: bool,
    pub config_fault: Option<&'a str>,
    pub previous: Option<RunStamp>,
    pub run: RunStamp,
}

/// Numbers this run. Flapping is measured in runs, so a lost count is made up from the time.
pub fn stamp(noted: Option<RunStamp>, committed: Option<RunStamp>, now: Moment) -> RunStamp {
    let done = match (noted, committed) {
        (None, Some(old)) => {
            old.number + now.since(old.at).as_secs().saturating_sub(1) / USUAL_INTERVAL.as_secs()
        }
        _ => noted.max(committed).map_or(0, |last| last.number),
    };
    RunStamp { number: done + 1, at: now }
}

/// Takes in one run's observations.
pub fn tick(state: &mut State, tick: &Tick<'_>, observations: &Observations) -> Vec<Event> {
    let Tick { config, run, .. } = *tick;
    let before = state.clone();
    let mut events = Vec::new();
    if let Some(previous) =
        tick.previous.filter(|previous| run.at.since(previous.at) > config.stale_after)
    {
        events.push(Event::History(Change::Gap { since: previous.at }));
    }
    if tick.config_is_complete {
        events.extend(drop_removed(state, config));
        outbox::drop_removed(state, config);
    }
    outbox::open_missing(state, config, run.at);
    mute::end_snoozes(state, config, run.at);

    for check in &config.checks {
        if let Some(observation) = observations.get(&check.name) {
            events.extend(advance(state, tick, &check.name, check.policy, observation));
        }
    }
    for (name, fault) in own_faults::of_config_and_hooks(state, tick) {
        events.extend(own_faults::report(state, tick, &name, fault));
    }
    if *state != before || !events.is_empty() || state.run.is_none() {
        state.run = Some(run);
    }
    events
}

/// Moves one check on by one run, and posts whatever people should hear of it.
fn advance(
    state: &mut State,
    tick: &Tick<'_>,
    name: &str,
    policy: Policy,
    observation: &Observation,
) -> Vec<Event> {
    let run = tick.run;
    let known = state.checks.remove(name);
    // A record that was seeded before the first run has no history yet.
    let observed = known
        .as_ref()
        .filter(|record| record.skipped.is_none() && state.run.is_some())
        .map(|record| record.verdict);
    let before =
        known.unwrap_or_else(|| Record { since: run.at, alert: policy.alert, ..Record::default() });
    let mut record = Record { alert: policy.alert, ..before.clone() };

    let transition = track::take_in(&mut record, observation, policy, run.at);
    flapping::update(&mut record, before.verdict, transition.is_some(), run);
    mute::end_ack(&mut record, &before);
    let mute = Mute { acked: record.acked.is_some(), ..Mute::of(state, name, run.at) };
    let may_raise = !mute.silences_known_trouble()
        && (record.skipped.is_none() || record.skipped_too_long(run.at));
    escalation::update(&mut record, policy, may_raise);

    let reminder_due = |every| record.announced.is_some_and(|last| run.at.apart(last) >= every);
    let why = match (&before.flapping, &record.flapping) {
        (Some(_), None) => Some(Why::Settled),
        (None, Some(_)) => Some(Why::Changed),
        (None, None) if transition.is_some() => Some(Why::Changed),
        _ if record.in_trouble() && !before.alert => Some(Why::Changed),
        _ if record.in_trouble() && may_raise && policy.remind_every.is_some_and(reminder_due) => {
            Some(Why::Reminder)
        }
        _ => None,
    };

    let history = history_of(name, observed, &record).map(Event::History);
    let line = transition.map(|reasons| Event::Transition {
        check: name.to_owned(),
        from: before.verdict,
        to: record.verdict,
        reasons,
    });
    state.checks.insert(name.to_owned(), record);
    outbox::post(state, tick.config, name, &before, why, run.at);
    line.into_iter().chain(history).collect()
}

fn history_of(name: &str, observed: Option<Verdict>, record: &Record) -> Option<Change> {
    let check = name.to_owned();
    match observed {
        Some(from) if record.skipped.is_some() => Some(Change::Skipped { check, from }),
        _ if record.skipped.is_some() || observed == Some(record.verdict) => None,
        from => Some(Change::Verdict {
            check,
            from,
            to: record.verdict,
            cause: record.reasons.to_string(),
        }),
    }
}

fn drop_removed(state: &mut State, config: &Config) -> Vec<Event> {
    let gone: Vec<String> = state
        .checks
        .keys()
        .filter(|name| config.check(name).is_none() && !own_faults::applies(name, config))
        .cloned()
        .collect();
    let mut events = Vec::new();
    for check in gone {
        let was = state.checks.remove(&check).unwrap_or_default().verdict;
        state.snoozes.retain(|snooze| snooze.check.as_ref() != Some(&check));
        outbox::withdraw(state, &check);
        events.push(Event::History(Change::Removed { check: check.clone(), from: was }));
        events.push(Event::Removed { check, was });
    }
    events
}
