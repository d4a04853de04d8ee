//! What an observation has changed in a check's record, as lines for the log and the history.

use std::collections::BTreeMap;

use super::event::{Change, Event};
use super::observation::Observation;
use super::state::record::{Alert, Record};
use crate::base::verdict::{Reasons, Verdict, worst_first};

/// A line for each alert that has changed. Its verdicts are those of the whole check, before and
/// after that change, so that only the last part to recover gives a line that ends in OK.
pub fn for_log(check: &str, before: &Record, after: &Record, seen: &Observation) -> Vec<Event> {
    let unknown = Alert::default();
    let mut events = Vec::new();
    let mut changed = Vec::new();
    for (part, alert) in after.alerts() {
        let was = before.alert(part).unwrap_or(&unknown);
        if alert.confirmed() != was.confirmed() || alert.is_reworded_since(was) {
            changed.push((part, alert));
        } else if let Some((worst, cause)) = alert.unconfirmed_failures()
            && alert.trouble().verdict.rank() > was.trouble().verdict.rank()
        {
            let reasons = cause.clone();
            events.push(Event::UnconfirmedFailures { check: check.to_owned(), worst, reasons });
        }
    }

    let mut verdicts: BTreeMap<Option<&str>, Verdict> =
        before.alerts().map(|(part, alert)| (part, alert.verdict())).collect();
    let mut from = before.verdict();
    let last = changed.len().saturating_sub(1);
    for (place, (part, alert)) in
        worst_first(changed, |(_, alert)| alert.verdict()).into_iter().enumerate()
    {
        verdicts.insert(part, alert.verdict());
        // A check that gave no reading stays UNPARSEABLE until the last line.
        let judge = if place < last && before.is_blind() { before } else { after };
        let to = judge.worst_of(verdicts.values().copied());
        let reasons = if alert.verdict().is_bad() {
            alert.cause_by_news()
        } else {
            words_of_recovery(part, to, seen)
        };
        events.push(Event::Transition { check: check.to_owned(), from, to, reasons });
        from = to;
    }
    events
}

/// `verdict` is that of the check, now that this alert has recovered.
fn words_of_recovery(part: Option<&str>, verdict: Verdict, seen: &Observation) -> Reasons {
    let name = part.or(verdict.is_bad().then_some("the check itself"));
    let of_alert = Reasons::new(name.map(|name| format!("{name} is OK again")));
    match seen {
        Observation::Read { reading, .. } if !verdict.is_bad() && !reading.verdict.is_bad() => {
            Reasons::joined([&of_alert, &reading.reasons])
        }
        _ => of_alert,
    }
}

/// `before` is `None` if the history does not know the check yet.
pub fn for_history(check: &str, before: Option<&Record>, after: &Record) -> Vec<Change> {
    let has_parts = after.has_failed_parts() || before.is_some_and(Record::has_failed_parts);
    let mut changes = Vec::new();
    for (part, alert) in after.alerts() {
        let was = before.and_then(|before| before.alert(part)).map(Alert::verdict);
        if has_parts && alert.verdict() != was.unwrap_or_default() {
            changes.push(Change::Alert {
                check: check.to_owned(),
                part: part.map(str::to_owned),
                to: alert.verdict(),
                cause: alert.reasons().to_string(),
            });
        }
    }
    let check = check.to_owned();
    match (before.and_then(observed_verdict), observed_verdict(after)) {
        (from, Some(to)) if from != Some(to) => {
            let cause = if has_parts { String::new() } else { after.reasons().to_string() };
            changes.push(Change::Verdict { check, from, to, cause, has_parts });
        }
        (Some(from), None) => changes.push(Change::Skipped { check, from }),
        _ => {}
    }
    changes
}

fn observed_verdict(record: &Record) -> Option<Verdict> {
    (!record.is_unobserved() && record.has_verdict()).then_some(record.verdict())
}
