//! What a message says, as data. It is also a hook's JSON, so a field is never renamed.

use std::cmp::max_by_key;

use serde::Serialize;

use super::reason::{Comparison, Reason};
use super::state::ledger::LastSent;
use super::state::record::{Outage, Record, Trouble};
use crate::base::moment::Moment;
use crate::base::verdict::{Part, Reasons, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Notification {
    /// What this channel has not been sent, worst first.
    pub changes: Vec<NotificationItem>,
    /// All else that is bad and not muted, because an earlier message may have gone unread.
    pub still: Vec<NotificationItem>,
    /// How many checks are in trouble and left out. While any is, a recovery is no all-clear.
    #[serde(skip)]
    pub muted: usize,
    /// Nor is it while any check has never had a reading.
    #[serde(skip)]
    pub never_checked: Vec<String>,
    /// Nor while this channel's routing leaves out a check that is not OK.
    #[serde(skip)]
    pub is_partial: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NotificationItem {
    pub check: String,
    pub kind: Kind,
    /// The worst of a flapping. For a check that was removed, what this channel was last sent.
    pub verdict: Verdict,
    /// What this channel was last sent.
    pub previous: Verdict,
    pub since: Moment,
    pub reasons: Reasons,
    /// The present outage, or the one that ended.
    pub outage: Option<Outage>,
    /// The check's `note`, while it is in trouble.
    pub note: Option<String>,
    /// The confirmed verdict, which is better than `verdict` while an improvement is held back.
    #[serde(skip)]
    pub latest: Verdict,
    /// Whether UNPARSEABLE, in any of these, stands for a timeout.
    #[serde(skip)]
    pub timed_out: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Bad,
    StillBad,
    Flapping,
    Settled,
    Recovered,
    CameAndWent,
    Removed,
}

impl Notification {
    pub fn items(&self) -> impl Iterator<Item = &NotificationItem> {
        self.changes.iter().chain(&self.still)
    }

    pub fn worst(&self) -> Verdict {
        self.items().map(NotificationItem::severity).max().unwrap_or_default()
    }

    /// The worst verdict, which is STALE rather than OK if a check has never been read.
    pub fn verdict_word(&self) -> &'static str {
        self.worst().word_unless_stale(!self.never_checked.is_empty())
    }
}

impl NotificationItem {
    pub fn removed(check: &str, last_sent: Verdict, now: Moment) -> Self {
        Self {
            check: check.to_owned(),
            kind: Kind::Removed,
            verdict: last_sent,
            previous: last_sent,
            since: now,
            reasons: Reasons::default(),
            outage: None,
            note: None,
            latest: last_sent,
            timed_out: false,
        }
    }

    /// How much it asks of a person. A check that is no longer watched asks nothing.
    pub fn severity(&self) -> Verdict {
        if self.kind == Kind::Removed { Verdict::Ok } else { self.verdict }
    }
}

/// The item, and what the ledger is to hold once it is accepted.
pub(super) fn describe(
    check: &Comparison<'_>,
    reason: Reason,
    now: Moment,
) -> (NotificationItem, Option<LastSent>) {
    let known = check.last_sent.map(|last_sent| last_sent.trouble.clone()).unwrap_or_default();
    let Some(record) = check.record else {
        return (NotificationItem::removed(check.name, known.verdict, now), None);
    };
    let outage = match (check.missed, record.whole_outage()) {
        (Some(missed), Some(latest)) => Some(missed.joined_with(&latest)),
        (missed, latest) => latest.or(missed.cloned()),
    };
    if reason.ends_trouble() {
        let kind = match check.last_sent {
            Some(last_sent) if last_sent.flapping => Kind::Settled,
            Some(_) => Kind::Recovered,
            None => Kind::CameAndWent,
        };
        return (of_ending(check.name, record, kind, known.verdict, outage), None);
    }

    let present = record.audible();
    let is_new_verdict = record.is_flapping()
        || present.is_graver_than(&known)
        || matches!(reason, Reason::Eased | Reason::Settled);
    // An improvement that is held back must not show when the check is listed for another reason.
    let verdict = match (is_new_verdict, check.missed_worse() || reason == Reason::AckEnded) {
        (true, _) => present.verdict,
        (false, true) => {
            max_by_key(present.verdict, record.trouble().audible().verdict, |it| it.rank())
        }
        (false, false) => known.verdict,
    };
    let kind = match reason {
        Reason::Settled => Kind::Settled,
        Reason::Reminder => Kind::StillBad,
        _ => Kind::Bad,
    };
    let mut item = of_trouble(check.name, record, kind, verdict);
    // The outage's worst cause is added if the channel has not had it, or if the verdict that is
    // sent is still that worst one.
    let unexplained = outage.as_ref().filter(|outage| {
        record.verdict().is_bad()
            && outage.worst.rank() > record.verdict().rank()
            && (reason.is_worsening() || verdict.rank() > record.verdict().rank())
    });
    let earlier = unexplained
        .map(|it| format!("it was {}: {}", it.worst.in_message(record.timed_out()), it.cause));
    let unread = record.skipped().filter(|_| record.skipped_too_long() && !present.unchecked);
    let remarks = earlier.into_iter().chain(unread.map(ToString::to_string)).collect();
    item.reasons = reasons(&item.reasons, &present, &known, remarks);
    let last_sent = LastSent::new(Trouble { verdict, ..present }, record, now);
    let latest = record.confirmed().audible().verdict;
    (NotificationItem { previous: known.verdict, outage, latest, ..item }, Some(last_sent))
}

pub(super) fn of_trouble(
    name: &str,
    record: &Record,
    kind: Kind,
    verdict: Verdict,
) -> NotificationItem {
    let (kind, since) = match record.flapping_since() {
        Some(since) => (Kind::Flapping, since),
        None if verdict == record.verdict() => (kind, record.since()),
        None => (kind, record.outage().map_or(record.since(), |outage| outage.start)),
    };
    NotificationItem {
        check: name.to_owned(),
        kind,
        verdict,
        previous: Verdict::Ok,
        since,
        reasons: record.cause(),
        outage: record.whole_outage(),
        note: None,
        latest: record.verdict(),
        timed_out: record.timed_out(),
    }
}

fn of_ending(
    name: &str,
    record: &Record,
    kind: Kind,
    previous: Verdict,
    outage: Option<Outage>,
) -> NotificationItem {
    NotificationItem {
        check: name.to_owned(),
        kind,
        verdict: Verdict::Ok,
        previous,
        since: outage.as_ref().and_then(|outage| outage.end).unwrap_or(record.since()),
        reasons: outage.as_ref().map(|outage| outage.cause.clone()).unwrap_or_default(),
        outage,
        note: None,
        latest: Verdict::Ok,
        timed_out: record.timed_out(),
    }
}

/// Parts that are new or worse come first, where no channel cuts them off.
fn reasons(said: &Reasons, present: &Trouble, known: &Trouble, remarks: Vec<String>) -> Reasons {
    let new: Vec<&Part> = present.parts.worse_than(&known.parts).collect();
    let (of_new, others): (Vec<&str>, Vec<&str>) =
        said.iter().partition(|reason| new.iter().any(|part| part.gave(reason)));
    // The check's reasons lack a part that has mended since, or that their limit cut off.
    let unsaid = new.iter().filter(|part| !of_new.iter().any(|reason| part.gave(reason)));
    let mut unsaid: Vec<&str> = unsaid.map(|part| part.reason()).collect();
    unsaid.dedup();
    Reasons::new(
        of_new.into_iter().chain(unsaid).chain(others).chain(remarks.iter().map(String::as_str)),
    )
}
