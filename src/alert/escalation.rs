//! What the attention item should list: a line for each check that has an escalated alert.

use super::event::Event;
use super::id::AlertId;
use super::mute::Mute;
use super::rules::Rules;
use super::state::State;
use super::state::escalation::{
    EscalatedCheck, EscalatedChecks, EscalatedPart, Escalation, ItemStatus, Resolution,
    ResolvedCheck,
};
use super::state::record::{Alert, Record};
use crate::base::moment::Moment;
use crate::base::verdict::{Reasons, Verdict, worst_first};

/// Updates the escalation from the checks' records, and opens or closes it. `holds_slot` says that
/// we have a claim on the slot: after a crash, the item may be there although the state does not
/// say so.
pub fn sync(state: &mut State, enabled: bool, holds_slot: bool, now: Moment) -> Option<Event> {
    let mut wanted = EscalatedChecks::new();
    if enabled {
        for (name, record) in &state.checks {
            let listed = record.firing().filter(|(part, alert)| {
                belongs_in_item(alert, Mute::of(state, &AlertId::new(name, *part), now))
            });
            if let Some(line) = line_for(record, listed.collect()) {
                wanted.insert(name.clone(), line);
            }
        }
    }
    if wanted.is_empty() && state.escalation.is_none() {
        return None;
    }
    let mut escalation = state.escalation.take().unwrap_or(Escalation {
        since: now,
        checks: EscalatedChecks::new(),
        shown: None,
        outcomes: Default::default(),
        standing: ItemStatus::Waiting,
        returned: None,
        suppression_logged: false,
    });
    for (name, raised) in std::mem::replace(&mut escalation.checks, wanted) {
        if !escalation.checks.contains_key(&name) {
            escalation.shown.as_mut().and_then(|shown| shown.remove(&name));
            let ending = ending(&raised, state.checks.get(&name));
            escalation.outcomes.insert(name, ResolvedCheck { raised, ending, at: now });
        }
    }
    if escalation.checks.is_empty() {
        return (holds_slot || escalation.shown.is_some()).then_some(Event::Resolved(escalation));
    }
    state.escalation = Some(escalation);
    None
}

/// Whether a check has a higher rank or one more failed part than the item showed, or is new.
pub fn has_worsened(escalation: &Escalation) -> bool {
    escalation.checks.iter().any(|(name, now)| {
        let then = escalation.shown.as_ref().and_then(|shown| shown.get(name));
        then.is_none_or(|then| now.is_worse_than(then))
    })
}

pub fn belongs_in_item(alert: &Alert, mute: Mute<'_>) -> bool {
    alert.is_escalated() && !mute.leaves_item()
}

/// How each alert that the item stands for is muted.
pub fn mutes(state: &State, now: Moment) -> impl Iterator<Item = Mute<'_>> {
    let all = state.firing().map(move |(id, alert)| (alert, Mute::of(state, &id, now)));
    all.filter(|&(alert, mute)| belongs_in_item(alert, mute)).map(|(_, mute)| mute)
}

/// When the first timed ack ends that keeps an alert out of the item, or its snooze if that is later.
pub fn end_of_timed_ack(state: &State, rules: &Rules, now: Moment) -> Option<Moment> {
    let mut ends = Vec::new();
    for (id, alert) in state.firing() {
        let Some(until) = alert.acked_until() else { continue };
        let mute = Mute::of(state, &id, now);
        if rules.policy_of(&id.check).escalate_after.is_some() && !mute.is_told_elsewhere() {
            ends.push(mute.snooze.map_or(until, |snooze| snooze.until.max(until)));
        }
    }
    ends.into_iter().min()
}

fn line_for(record: &Record, alerts: Vec<(Option<&str>, &Alert)>) -> Option<EscalatedCheck> {
    let alerts = worst_first(alerts, |(_, alert)| shown(alert).0);
    let verdict = record.worst_of(alerts.iter().map(|(_, alert)| shown(alert).0));
    let worst = alerts.iter().filter(|(_, alert)| shown(alert).0 == verdict);
    let since = worst.filter_map(|(_, alert)| Some(alert.outage()?.start)).min()?;
    let flapping = alerts.iter().all(|(_, alert)| alert.is_flapping());
    // A flapping alert may be OK just now, so its reasons must not read as the present.
    let remarked = alerts.iter().filter(|(_, alert)| alert.is_flapping() && !flapping);
    let remarks = Reasons::new(
        remarked.map(|(part, _)| format!("{} is flapping", part.unwrap_or("the check itself"))),
    );
    let parts = alerts.iter().filter_map(|(part, alert)| {
        let (verdict, reasons) = shown(alert);
        Some(((*part)?.to_owned(), EscalatedPart { verdict, reason: reasons.to_string() }))
    });
    Some(EscalatedCheck {
        verdict,
        flapping,
        parts: parts.collect(),
        since,
        reasons: Reasons::joined(alerts.iter().map(|(_, alert)| shown(alert).1).chain([&remarks])),
    })
}

/// An alert that keeps changing is listed with its worst verdict and the reasons for that, or each
/// change would rewrite the item.
fn shown(alert: &Alert) -> (Verdict, &Reasons) {
    let keeps_changing = alert.is_flapping() || alert.has_frequent_transitions();
    if keeps_changing && alert.trouble() != alert.confirmed() {
        (alert.trouble().verdict, alert.worst_cause())
    } else {
        (alert.verdict(), alert.reasons())
    }
}

/// What has become of the alerts that the check's line stood for.
fn ending(line: &EscalatedCheck, record: Option<&Record>) -> Resolution {
    let Some(record) = record else { return Resolution::Removed };
    let was_listed = |part: Option<&str>| part.is_none_or(|part| line.parts.contains_key(part));
    let left: Vec<_> = record.firing().filter(|(part, _)| was_listed(*part)).collect();
    if left.is_empty() {
        Resolution::Recovered
    } else if left.iter().any(|(_, alert)| alert.ack().is_some() || alert.is_muted_at_source()) {
        Resolution::Acknowledged
    } else {
        Resolution::Withdrawn
    }
}
