//! Whether one channel is to be notified of one check: first what has changed, then whether that is
//! muted.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use super::mute::Mute;
use super::rules::{ChannelRules, Rules, Trigger};
use super::state::State;
use super::state::ledger::{LastSent, Ledger};
use super::state::record::{EASING_TAKES, Outage, Record};
use crate::base::moment::Moment;

/// Why a channel is to be notified of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The channel has not been sent this trouble.
    New,
    Worse,
    /// Another bad verdict, no worse, that has lasted.
    Eased,
    BeganFlapping,
    /// It has stopped flapping, on a bad verdict.
    Settled,
    /// It has relapsed from what its ack covered, or has stopped flapping.
    AckEnded,
    /// A report has new words.
    Reworded,
    Reminder,
    Recovered,
    /// Trouble began and ended before the channel accepted a notification of it.
    CameAndWent,
    /// The channel was sent its trouble, and the config no longer routes it there.
    Removed,
}

/// Why it is not.
#[derive(Clone, Copy, Debug)]
pub enum Silence {
    NoAlerts,
    NotRouted,
    /// The trouble does not meet the channel's `at_least` or `on`.
    BelowThreshold,
    Unchanged,
    Flapping,
    /// It has another verdict, which is no worse and has not lasted yet.
    ImprovementHeld,
    WordsHeld,
    Snoozed,
    Acked,
    MutedAtSource,
    Paused,
}

/// One check, as one channel was last sent it and as it is now.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub name: &'a str,
    pub last_sent: Option<&'a LastSent>,
    pub missed: Option<&'a Outage>,
    /// `None` if the check is gone, or is not routed to this channel.
    pub record: Option<&'a Record>,
    /// Whether the trouble meets the channel's `at_least` and `on`.
    pub qualifies: bool,
    /// The check's `alert` key.
    pub alerts: bool,
    pub remind_every: Option<Duration>,
    pub mute: Mute<'a>,
}

impl Comparison<'_> {
    pub fn reason_to_notify(&self, now: Moment) -> Option<Reason> {
        let Some(record) = self.record else { return self.last_sent.map(|_| Reason::Removed) };
        let Some(last_sent) = self.last_sent else {
            return match (record.in_trouble(), self.missed) {
                (true, None) => self.qualifies.then_some(Reason::New),
                (true, Some(_)) => Some(Reason::New),
                (false, missed) => missed.map(|_| Reason::CameAndWent),
            };
        };
        let is_flapping = record.is_flapping();
        let has_eased = record.verdict() == record.trouble().verdict
            && !record.confirmed().parts.has_muted()
            && record.verdict() != last_sent.trouble.verdict
            && now.apart(record.since()) >= EASING_TAKES;
        let is_overdue = self.remind_every.is_some_and(|every| now.apart(last_sent.at) >= every);

        if !record.in_trouble() {
            Some(Reason::Recovered)
        } else if record.audible().is_worse_than(&last_sent.trouble) || self.missed_worse() {
            Some(Reason::Worse)
        } else if is_flapping != last_sent.flapping {
            Some(if is_flapping { Reason::BeganFlapping } else { Reason::Settled })
        } else if has_eased && !is_flapping {
            Some(Reason::Eased)
        } else if last_sent.ack_ended {
            Some(Reason::AckEnded)
        } else if last_sent.edition != record.edition() && !is_flapping {
            Some(Reason::Reworded)
        } else if last_sent.remind || (is_overdue && !record.is_excused()) {
            Some(Reason::Reminder)
        } else {
            None
        }
    }

    /// Whether the channel missed a higher rank than the one that it was last sent.
    pub fn missed_worse(&self) -> bool {
        let known = self.last_sent.map(|last_sent| last_sent.trouble.verdict).unwrap_or_default();
        self.missed.is_some_and(|missed| missed.worst.rank() > known.rank())
    }

    /// The reason to notify, unless a mute drops it for good.
    pub fn unsent_reason(&self, now: Moment) -> Option<Reason> {
        let is_silenced = self.mute.silences_known_trouble();
        let is_dropped = |reason: &Reason| {
            (is_silenced && reason.is_of_known_trouble())
                || (self.mute.at_source && reason.is_worsening())
        };
        self.reason_to_notify(now).filter(|reason| !is_dropped(reason))
    }

    /// Why the channel is to be notified of the check now, or why not.
    pub fn due_reason(&self, now: Moment) -> Result<Reason, Silence> {
        let due = self.unsent_reason(now).filter(|_| !self.mute.holds_notifications());
        due.ok_or_else(|| match self.record {
            _ if self.mute.holds_notifications() => Silence::Snoozed,
            None if !self.alerts => Silence::NoAlerts,
            None => Silence::NotRouted,
            Some(_) if self.mute.acked => Silence::Acked,
            Some(_) if self.mute.at_source => Silence::MutedAtSource,
            Some(_) if self.mute.paused => Silence::Paused,
            Some(record) if record.in_trouble() && self.last_sent.is_none() => {
                Silence::BelowThreshold
            }
            Some(record) if record.is_flapping() => Silence::Flapping,
            Some(record)
                if self.last_sent.is_some_and(|sent| sent.trouble.verdict != record.verdict()) =>
            {
                Silence::ImprovementHeld
            }
            Some(record) if record.has_held_words() => Silence::WordsHeld,
            Some(_) => Silence::Unchanged,
        })
    }
}

impl Reason {
    pub fn is_worsening(self) -> bool {
        matches!(self, Self::New | Self::Worse)
    }

    pub fn ends_trouble(self) -> bool {
        matches!(self, Self::Recovered | Self::CameAndWent | Self::Removed)
    }

    fn is_of_known_trouble(self) -> bool {
        !self.is_worsening() && !self.ends_trouble()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "is newly in trouble",
            Self::Worse => "has got worse",
            Self::Eased => "has had another verdict for an hour, which is no worse",
            Self::BeganFlapping => "has begun to flap",
            Self::Settled => "has stopped flapping",
            Self::AckEnded => "is no longer covered by its ack",
            Self::Reworded => "has reported a new reason",
            Self::Reminder => "is due a reminder",
            Self::Recovered => "has recovered",
            Self::CameAndWent => "had an outage that was never sent",
            Self::Removed => "is no longer watched",
        })
    }
}

impl fmt::Display for Silence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoAlerts => "has `alert = false`",
            Self::NotRouted => "is not routed to this channel",
            Self::BelowThreshold => "does not meet this channel's `at_least` or `on`",
            Self::Unchanged => "has no change to notify",
            Self::Flapping => "is flapping, so only a change for the worse is notified",
            Self::ImprovementHeld => {
                "has another verdict, which is no worse and is held back for now"
            }
            Self::WordsHeld => {
                "has reported a new reason, which is held back by the daily limit on notifications"
            }
            Self::Snoozed => "is snoozed",
            Self::Acked => "is acked",
            Self::MutedAtSource => "is muted on the peer",
            Self::Paused => "is paused",
        })
    }
}

/// A check that nobody has read for a day could be DOWN, so it meets any `at_least`.
pub fn may_be_down(rules: &Rules, name: &str, record: &Record) -> bool {
    record.skipped_too_long() && rules.check(name).is_some_and(|check| check.at_most.is_critical())
}

/// Our own faults go to every channel, whatever its `checks`.
pub fn is_routed(rules: &Rules, channel: &ChannelRules, name: &str) -> bool {
    rules.is_own_check(name) || channel.routing.names(name)
}

/// A comparison for each check that is in trouble, or is in the channel's ledger.
pub fn compare<'a>(
    state: &'a State,
    rules: &Rules,
    channel: &ChannelRules,
    ledger: &'a Ledger,
    now: Moment,
) -> Vec<Comparison<'a>> {
    let troubled = state.checks.iter().filter(|(_, record)| record.in_trouble());
    let names =
        troubled.map(|(name, _)| name).chain(ledger.last_sent.keys()).chain(ledger.unsent.keys());
    let names: BTreeSet<&String> = names.collect();
    let own_check = channel.id.own_check();
    let wants_escalations = channel.on == Trigger::Escalation;

    let comparison = |name: &'a String| {
        let policy = rules.policy_of(name);
        // A hook is not notified of its own failure. But one whose `checks` match nothing works,
        // and may be the only channel.
        let is_own = own_check.as_ref() == Some(name);
        let is_misrouted = ledger.unmatched_since().is_some();
        let is_its_business = (!is_own || is_misrouted || ledger.last_sent.contains_key(name))
            && is_routed(rules, channel, name)
            && (!wants_escalations || policy.escalate_after.is_some());
        let record = state.checks.get(name).filter(|record| record.alerts() && is_its_business);
        Comparison {
            name,
            last_sent: ledger.last_sent.get(name),
            missed: ledger.unsent.get(name).and_then(|unsent| unsent.missed.as_ref()),
            record,
            qualifies: record.is_some_and(|record| {
                (!wants_escalations || record.is_escalated())
                    && (is_own
                        || may_be_down(rules, name, record)
                        || channel.routing.is_grave_enough(record.audible().verdict))
            }),
            alerts: policy.alert,
            remind_every: policy.remind_every,
            mute: Mute::of(state, name, now),
        }
    };
    names.into_iter().map(comparison).collect()
}
