//! Updates each channel's ledger: before a run, after it, and when the channel has answered.

use std::time::Duration;

use super::clock::Clock;
use super::digest::timing;
use super::due::{BURST, Due};
use super::event::Event;
use super::id::{AlertId, ChannelId};
use super::reason::{self, Comparison, Reason};
use super::retry;
use super::rules::{ChannelRules, Rules, Trigger};
use super::state::ledger::{Ledger, Patterns, Unsent};
use super::state::record::{Alert, Outage};
use super::state::{FaultId, State, ToastId};
use crate::base::moment::{DAY, Moment};
use crate::base::redact;

/// Gives each new channel an empty ledger, so that it is notified of all present trouble, and fits
/// the others to their channel's `on`.
pub(super) fn open_missing(state: &mut State, rules: &Rules) {
    for channel in &rules.channels {
        let ledger = state.ledgers.entry(channel.id.clone()).or_default();
        ledger.off = !channel.enabled;
        ledger.last_sent.retain(|_, last_sent| match channel.on {
            Trigger::Transition => true,
            Trigger::Escalation => !last_sent.presumed,
            Trigger::Run => false,
        });
        ledger.last_sent.values_mut().for_each(|last_sent| last_sent.presumed = false);
        if channel.on == Trigger::Run {
            ledger.left_open.clear();
        }
    }
}

/// Records whether each channel's `checks` match anything. Edited patterns start anew.
pub(super) fn note_patterns(state: &mut State, rules: &Rules, clock: &Clock) {
    for ChannelRules { id, routing, .. } in &rules.channels {
        let Some(ledger) = state.ledgers.get_mut(id) else { continue };
        let earlier = ledger.patterns.take();
        let Some(checks) = &routing.checks else { continue };
        let texts: Vec<String> = checks.iter().map(ToString::to_string).collect();
        let same = earlier.filter(|earlier| earlier.texts == texts);
        let unmatched_since = same
            .map_or(Some(clock.watched()), |same| same.unmatched_since)
            .filter(|_| !rules.all_names().iter().any(|name| routing.names(name)));
        ledger.patterns = Some(Patterns { texts, unmatched_since });
    }
}

/// Forgets the hooks that have left the config.
pub(super) fn drop_removed(state: &mut State, rules: &Rules) {
    let is_configured = |id: &ChannelId| rules.channels.iter().any(|channel| channel.id == *id);
    state.ledgers.retain(|id, _| is_configured(id));
    state.faults.retain(|id, _| match id {
        FaultId::Channel(id) => is_configured(id),
        FaultId::File(_) => true,
    });
}

/// Records what each channel has yet to be sent. That is committed with the verdicts, so an outage
/// that ends before a channel can be reached is not lost.
pub fn note_unsent(state: &mut State, rules: &Rules, now: Moment) {
    for channel in &rules.channels {
        let Some(ledger) = state.ledgers.get(&channel.id) else { continue };
        let reviewed = review(state, rules, channel, ledger, now);
        state.ledgers.insert(channel.id.clone(), reviewed);
    }
    // An outage that no toast announced is not worth one a day after its end.
    drop_old_recoveries(state, now, |ledger, id| ledger.off || !ledger.last_sent.contains_key(id));
}

pub(super) fn forget_ended_parts(state: &mut State, now: Moment) {
    for (check, record) in &mut state.checks {
        let ledgers = state.ledgers.values();
        let id = |part: &str| AlertId::new(check, Some(part));
        record.forget_ended(
            now,
            |part| ledgers.clone().any(|ledger| ledger.last_sent.contains_key(&id(part))),
            |part| ledgers.clone().any(|ledger| ledger.unsent.contains_key(&id(part))),
        );
    }
}

fn review(
    state: &State,
    rules: &Rules,
    channel: &ChannelRules,
    old: &Ledger,
    now: Moment,
) -> Ledger {
    let mut ledger = Ledger { unsent: Default::default(), ..old.clone() };
    if channel.on == Trigger::Run {
        return ledger;
    }
    for compared in reason::compare(state, rules, channel, old, now) {
        if let Some(reason) = compared.unsent_reason(now) {
            let since = old.unsent.get(&compared.id).map_or(now, |unsent| unsent.since);
            let missed = missed(&compared, reason, old.off);
            ledger.unsent.insert(compared.id, Unsent { since, missed });
        }
    }
    ledger
}

fn missed(compared: &Comparison<'_>, reason: Reason, is_off: bool) -> Option<Outage> {
    // An outage that begins and ends under a snooze, or with the channel off, is only logged.
    let is_unwanted =
        (is_off || compared.mute.holds_notifications()) && compared.last_sent.is_none();
    let owed = compared.alert().filter(|_| reason.is_worsening()).and_then(Alert::outage);
    match (compared.missed, owed) {
        (Some(earlier), Some(outage)) => Some(earlier.joined_with(&outage)),
        (Some(earlier), None) => Some(earlier.clone()),
        (None, outage) => outage.filter(|_| !is_unwanted),
    }
}

/// Records a channel's answer. Returns a line for the log if this is its first failure in a row,
/// or if the message missed some of its recipients.
pub fn confirm(
    state: &mut State,
    channel: &ChannelId,
    due: &Due,
    receipt: Receipt,
    clock: &Clock,
) -> Option<Event> {
    let now = clock.now();
    let ledger = state.ledgers.get_mut(channel)?;
    let failure = match receipt {
        Receipt::Accepted(toast) => {
            ledger.retry = None;
            state.last_toast = toast.or(state.last_toast.take());
            accepted(state, channel, due, clock);
            None
        }
        // Sending it again would repeat it to those who have it, so it is a fault with no retry.
        Receipt::PartlyAccepted { cause, .. } => {
            confirm(state, channel, due, Receipt::Accepted(None), clock);
            Some(cause)
        }
        // With no desktop, no toast of ours is on a screen, so an old recovery has nothing to
        // close.
        Receipt::NoDesktop => {
            ledger.retry = None;
            drop_old_recoveries(state, now, |_, _| true);
            None
        }
        Receipt::Failed { cause, retry_after, backs_off, .. } => {
            // An earlier fault with no retry was a missed recipient. The failing starts now.
            if ledger.retry.is_none() {
                state.faults.remove(&channel.into());
            }
            retry::failed(ledger, &due.fingerprint, retry_after, backs_off, clock);
            Some(cause)
        }
    };
    state.note_attempt(channel.into(), failure, now).map(Event::Fault)
}

fn accepted(state: &mut State, channel: &ChannelId, due: &Due, clock: &Clock) {
    let now = clock.now();
    let Some(ledger) = state.ledgers.get_mut(channel) else { return };
    if due.digest.is_some() {
        return timing::note_accepted(ledger, clock);
    }
    // A hook that is called on every run is sent no changes, and must leave the state as it is.
    if !due.notification.changes.is_empty() {
        ledger.recent.push(now);
        ledger.recent.drain(..ledger.recent.len().saturating_sub(BURST));
    }
    let mut charged = Vec::new();
    for (id, last_sent) in &due.last_sent {
        let earlier = ledger.last_sent.get(id).map(|earlier| earlier.trouble.verdict);
        ledger.forget(id);
        if let Some(last_sent) = last_sent {
            ledger.last_sent.insert(id.clone(), last_sent.clone());
            if earlier != Some(last_sent.trouble.verdict) {
                charged.push((id, last_sent.trouble.verdict));
            }
        }
    }
    for item in &due.notification.changes {
        let verdict = due.notification.checks[&item.check].verdict;
        if verdict.is_bad() && ledger.last_sent_of(&item.check).next().is_none() {
            ledger.left_open.insert(item.check.clone(), verdict);
        }
    }
    // If the channel has been sent a milder verdict than the one that counts, a relapse will need a
    // notification of its own. So this one is charged to the budget.
    for (id, sent) in charged {
        if let Some(alert) = state.alert_mut(id)
            && sent.rank() < alert.trouble().verdict.rank()
        {
            alert.count_notification(now);
        }
    }
}

/// For a channel that has been seen to work: the next run tries it, whatever its back-off. If nothing
/// waits to be tried again, its fault ends here.
pub fn note_working(state: &mut State, channel: &ChannelId) {
    match state.ledgers.get_mut(channel).and_then(|ledger| ledger.retry.as_mut()) {
        Some(retry) => {
            retry.first = retry.last;
            retry.not_before = None;
        }
        None => {
            state.faults.remove(&channel.into());
        }
    }
}

/// Drops the toast's unsent recoveries after a day. A hook keeps its own: it is reported as failing
/// while it has any, and dropping them would make it look mended.
fn drop_old_recoveries(
    state: &mut State,
    now: Moment,
    may_drop: impl Fn(&Ledger, &AlertId) -> bool,
) {
    let Some(ledger) = state.ledgers.get_mut(&ChannelId::Toast) else { return };
    let mut old = Vec::new();
    for (id, unsent) in &ledger.unsent {
        let record = state.checks.get(&id.check).filter(|record| record.may_alert());
        let alert = record.and_then(|record| record.alert(id.part.as_deref()));
        let ended = alert.and_then(|alert| alert.outage()?.end).unwrap_or(unsent.since);
        if !alert.is_some_and(Alert::in_trouble) && now.apart(ended) >= DAY && may_drop(ledger, id)
        {
            old.push(id.clone());
        }
    }
    for id in old {
        ledger.forget(&id);
    }
}

pub enum Receipt {
    Accepted(Option<ToastId>),
    /// The message went to some of its recipients, and not to all. The fields are as for `Failed`.
    PartlyAccepted {
        cause: String,
        detail: String,
    },
    /// There is no desktop to show a toast on. That is no fault, and the notification stays
    /// pending.
    NoDesktop,
    /// `detail` is a hook's stderr or a service's complaint. It may echo a secret in a spelling that
    /// is not recognised, so it is never stored.
    Failed {
        cause: String,
        detail: String,
        /// How long the service asked us to wait before the next try.
        retry_after: Option<Duration>,
        /// Whether tries should slow down: the message may have arrived despite the error, or the
        /// server may lock an account that keeps sending a wrong password.
        backs_off: bool,
    },
}

impl Receipt {
    pub fn failed(cause: impl ToString) -> Self {
        Self::failure(cause, true)
    }

    pub fn failure(cause: impl ToString, backs_off: bool) -> Self {
        Self::Failed {
            cause: redact::line(&cause.to_string()),
            detail: String::new(),
            retry_after: None,
            backs_off,
        }
    }
}
