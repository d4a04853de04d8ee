//! Merges the fallback state into `state.json`, once that can be read again. The fallback knew of
//! no acks, snoozes or unsent notifications, but it has what channels were sent meanwhile.

use crate::alert::ledger::Ledger;
use crate::alert::record::Record;
use crate::alert::state::{Backlog, State};

pub(super) fn take_over(state: &mut State, mut fallback: State) {
    // A check with no outage in the fallback caused no notification, so its stored record stays.
    fallback.checks.retain(|_, record| record.outage().is_some());
    for (channel, mut meanwhile) in fallback.ledgers {
        let ledger = state.ledgers.entry(channel).or_default();
        fallback.checks.keys().for_each(|name| follow(ledger, &mut meanwhile, name));
    }
    for (name, record) in fallback.checks {
        let known = state.checks.get(&name);
        if !known.is_some_and(Record::in_trouble) {
            // A higher revision would supersede the readings that are about to be recorded.
            let revision = known.map_or(0, Record::revision);
            state.checks.insert(name, record.with_revision(revision));
        }
    }
    for (file, Backlog { offset, mut entries }) in fallback.backlogs {
        let owed = state.backlogs.entry(file).or_insert(Backlog { offset, entries: Vec::new() });
        entries.retain(|entry| !owed.entries.contains(entry));
        owed.entries.extend(entries);
    }
    state.escalation = state.escalation.take().or(fallback.escalation);
    state.last_toast = fallback.last_toast.or(state.last_toast.take());
    state.run = state.run.max(fallback.run);
}

fn follow(ledger: &mut Ledger, meanwhile: &mut Ledger, name: &str) {
    if let Some(last_sent) = meanwhile.last_sent.remove(name) {
        ledger.last_sent.insert(name.to_owned(), last_sent);
    } else if let Some(last_sent) = ledger.last_sent.get_mut(name) {
        // The channel may have been sent a recovery meanwhile, so any trouble must be sent again.
        last_sent.remind = true;
    }
    if let Some(unsent) = meanwhile.unsent.remove(name) {
        ledger.unsent.entry(name.to_owned()).or_insert(unsent);
    }
}
