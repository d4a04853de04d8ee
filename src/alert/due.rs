//! Composes a channel's notification, from the present state of each check that it concerns.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use super::clock::Clock;
use super::id::ChannelId;
use super::notification::{Kind, Notification, NotificationItem, describe, of_trouble};
use super::reason::{self, Comparison, Reason, Silence, is_routed, may_be_down};
use super::retry;
use super::rules::{ChannelRules, Rules, Trigger};
use super::state::State;
use super::state::ledger::{LastSent, Ledger};
use super::state::record::{Record, Trouble};
use crate::base;
use crate::base::moment::{MINUTE, Moment};
use crate::base::verdict::{Verdict, worst_first};

/// A notification, and what to record once the channel has answered.
#[derive(Default)]
pub struct Due {
    pub notification: Notification,
    /// What the ledger is to hold for each listed check if the channel accepts. `None` is no
    /// trouble.
    pub(super) last_sent: BTreeMap<String, Option<LastSent>>,
    /// Stays the same while there is nothing new to say, so that a retry can be recognised.
    pub(super) digest: String,
    why: Vec<(String, Reason)>,
}

impl Due {
    /// The checks that it is sent for.
    pub(super) fn changed(&self) -> impl Iterator<Item = &String> {
        self.why.iter().map(|(name, _)| name)
    }
}

/// Why a channel is not notified now.
pub enum Withheld {
    SwitchedOff,
    QuietHours,
    PausedByService {
        until: Moment,
    },
    BackingOff {
        until: Moment,
    },
    /// With the reason for each check that is in trouble, or in the channel's ledger.
    NothingToSend(Vec<(String, Silence)>),
}

/// The notification that a channel is due, or why there is none. Either can be printed.
pub fn due(state: &State, rules: &Rules, id: &ChannelId, clock: &Clock) -> Result<Due, Withheld> {
    let channel = rules.channel(id).ok_or(Withheld::SwitchedOff)?;
    let (now, ledger) = (clock.now(), state.ledgers.get(&channel.id));
    let ledger = ledger.filter(|ledger| !ledger.off).ok_or(Withheld::SwitchedOff)?;
    if channel.routing.quiet.contains_in(clock.zone(), now) {
        return Err(Withheld::QuietHours);
    }
    if let Some(until) = retry::paused_until(ledger, now) {
        return Err(Withheld::PausedByService { until });
    }
    if channel.on == Trigger::Run {
        return Ok(with_notes(
            Due { notification: everything(state, rules, channel), ..Due::default() },
            rules,
        ));
    }
    let mut checks = reason::compare(state, rules, channel, ledger, now);
    checks.retain(|check| !awaits_removal(check, rules));
    let mut due = changes(&checks, now)?;
    let Notification { changes, still, .. } = &due.notification;
    // A push of a recovery is silent, so it must not put off the reminder of what is still bad.
    if channel.has_silent_recoveries && changes.iter().all(|it| !it.severity().is_bad()) {
        due.last_sent.retain(|name, _| still.iter().all(|item| item.check != *name));
    }
    match retry::backs_off_until(id, ledger, &due.digest, now) {
        Some(until) => Err(Withheld::BackingOff { until }),
        None => Ok(with_notes(due, rules)),
    }
}

/// Only a run drops the record of a removed check. Until then its verdict is nobody's news.
fn awaits_removal(check: &Comparison<'_>, rules: &Rules) -> bool {
    let is_users = check.record.is_some_and(|record| !record.is_own());
    is_users && rules.is_complete && rules.check(check.name).is_none()
}

/// What has changed for a channel, and with it what is still bad.
fn changes(checks: &[Comparison<'_>], now: Moment) -> Result<Due, Withheld> {
    let (mut due, mut gist, mut silences) = (Due::default(), Vec::new(), Vec::new());
    for check in checks {
        let name = || check.name.to_owned();
        let reason = check.due_reason(now).map_err(|silence| silences.push((name(), silence))).ok();
        let troubled = check.record.filter(|record| record.in_trouble());
        if reason.is_none() && (check.last_sent.is_none() || check.mute.leaves_lists()) {
            due.notification.muted +=
                usize::from(troubled.is_some() && check.mute.silences_known_trouble());
            continue;
        }
        let (item, last_sent) = describe(check, reason.unwrap_or(Reason::Reminder), now);
        due.last_sent.insert(item.check.clone(), last_sent);
        match reason {
            Some(reason) => {
                gist.push((check.name, reason as u8, troubled.map(gist_of)));
                due.why.push((name(), reason));
                due.notification.changes.push(item);
            }
            None => due.notification.still.push(item),
        }
    }
    due.notification.changes = worst_first(due.notification.changes, NotificationItem::severity);
    due.notification.still = worst_first(due.notification.still, NotificationItem::severity);
    due.digest = base::digest(&serde_json::to_vec(&gist).unwrap_or_default());
    if gist.is_empty() { Err(Withheld::NothingToSend(silences)) } else { Ok(due) }
}

/// What must change for a refused notification to count as a new one. Reasons drift, and do not.
#[derive(Serialize)]
struct Gist<'a> {
    verdict: Verdict,
    parts: Vec<(&'a str, u8)>,
    unchecked: bool,
}

fn gist_of(record: &Record) -> Gist<'_> {
    let Trouble { verdict, parts, unchecked } = record.trouble();
    Gist { verdict: *verdict, parts: parts.ranks(), unchecked: *unchecked }
}

fn with_notes(mut due: Due, rules: &Rules) -> Due {
    let items = due.notification.changes.iter_mut().chain(&mut due.notification.still);
    for item in items.filter(|item| item.severity().is_bad()) {
        item.note = rules.check(&item.check).and_then(|check| check.note.clone());
    }
    due
}

/// All that is bad, muted or not, for a hook with `on = "run"`.
fn everything(state: &State, rules: &Rules, channel: &ChannelRules) -> Notification {
    let troubled = state.alerting().filter(|(_, record)| record.in_trouble());
    // An outage that has reached the channel's `at_least` is listed until it ends.
    let (routed, others): (Vec<_>, Vec<_>) = troubled.partition(|(name, record)| {
        let worst = record.whole_outage().map_or(record.trouble().verdict, |outage| outage.worst);
        is_routed(rules, channel, name)
            && (channel.routing.is_grave_enough(worst) || may_be_down(rules, name, record))
    });
    let (unread, other_unread): (Vec<_>, Vec<_>) =
        state.never_checked().cloned().partition(|name| is_routed(rules, channel, name));
    let still = routed.into_iter().map(|(name, record)| {
        let verdict =
            if record.is_flapping() { record.trouble().verdict } else { record.verdict() };
        NotificationItem { previous: verdict, ..of_trouble(name, record, Kind::StillBad, verdict) }
    });
    Notification {
        still: worst_first(still, NotificationItem::severity),
        never_checked: unread,
        is_partial: !others.is_empty() || !other_unread.is_empty(),
        ..Notification::default()
    }
}

impl fmt::Display for Due {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_list(f, &self.why, "it is called on every run")
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SwitchedOff => f.write_str("it is switched off"),
            Self::QuietHours => f.write_str("it is in its quiet hours"),
            Self::PausedByService { until } => write!(f, "its service asked to wait until {until}"),
            Self::BackingOff { until } => write!(f, "it keeps failing, and is retried at {until}"),
            Self::NothingToSend(silences) => write_list(f, silences, "no check is in trouble"),
        }
    }
}

fn write_list(
    f: &mut fmt::Formatter<'_>,
    checks: &[(String, impl fmt::Display)],
    if_empty: &str,
) -> fmt::Result {
    let clauses: Vec<String> = checks.iter().map(|(name, why)| format!("{name} {why}")).collect();
    if clauses.is_empty() { f.write_str(if_empty) } else { f.write_str(&clauses.join("; ")) }
}

/// So many messages within a minute are a burst.
pub(super) const BURST: usize = 3;

/// Who is about to send. `job`, `report` and `check` leave some notifications to the timer's next
/// run, which never defers anything.
pub enum Sender {
    /// A timer run, or any command while the timer is not running.
    Timer,
    Check,
    /// `job` or `report`, with the checks that it has just changed. A job must not wait on a channel
    /// for the sake of anything else.
    Wrapper {
        changed: BTreeSet<String>,
    },
}

impl Sender {
    /// Why it leaves this notification to the timer, if it does.
    pub fn defers(&self, due: &Due, ledger: &Ledger, now: Moment) -> Option<&'static str> {
        match self {
            Self::Timer => None,
            Self::Wrapper { changed } if !due.changed().any(|name| changed.contains(name)) => {
                Some("this command changed nothing")
            }
            _ => {
                is_in_burst(due, ledger, now).then_some("it has had three messages within a minute")
            }
        }
    }
}

/// Once one change waits for the timer, later ones wait too, so that they go in one message.
fn is_in_burst(due: &Due, ledger: &Ledger, now: Moment) -> bool {
    let waiting = due.changed().filter_map(|name| Some(ledger.unsent.get(name)?.since));
    waiting.chain([now]).any(|time| had_burst_at(ledger, time))
}

/// Whether the channel's last messages were a burst, within a minute of `time`.
pub fn had_burst_at(ledger: &Ledger, time: Moment) -> bool {
    let is_close = |time: Moment| ledger.recent.iter().all(|sent| time.apart(*sent) < MINUTE);
    ledger.recent.len() >= BURST && ledger.recent.iter().copied().all(is_close) && is_close(time)
}

/// All about the checks in trouble that can make a notification due at once.
pub struct Standing(BTreeMap<String, Value>);

impl Standing {
    pub fn of(state: &State) -> Self {
        let gist = |record: &Record| {
            let trouble = record.audible();
            let flags =
                [record.is_flapping(), record.is_escalated(), record.is_acked(), trouble.unchecked];
            json!([trouble.verdict, trouble.parts.ranks(), record.edition(), flags])
        };
        let troubled = state.alerting().filter(|(_, record)| record.in_trouble());
        Self(troubled.map(|(name, record)| (name.clone(), gist(record))).collect())
    }

    pub fn changed_in(&self, state: &State) -> BTreeSet<String> {
        let (before, Self(after)) = (&self.0, Self::of(state));
        let names = before.keys().chain(after.keys());
        names.filter(|name| before.get(*name) != after.get(*name)).cloned().collect()
    }
}
