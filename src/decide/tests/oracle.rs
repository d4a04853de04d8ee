//! The three rules of docs/guarantees.md, judged from outside: by the readings that went in, the
//! log, and the messages that came out.

use std::collections::BTreeSet;
use std::time::Duration;

use super::world::*;
use crate::channel::{Kind, NewsItem};
use crate::check::Observation;
use crate::journal::Event;

const MOST_IN_A_DAY: usize = 12;
const SPELL_END: Duration = HOUR.saturating_mul(4);
pub const PARTS: [&str; 3] = ["part-1", "part-2", "part-3"];

/// What the rules say of the check `a` so far.
#[derive(Default)]
pub struct Oracle {
    verdict: Verdict,
    verdict_since: Moment,
    parts: BTreeSet<String>,
    /// Whether the verdict stands for a day of being skipped.
    is_unchecked: bool,
    /// How long it has had only OK readings, leaving out time in which it was skipped.
    calm: Option<Duration>,
    /// The same, but a bad reading that was never confirmed does not interrupt it.
    ok_for: Option<Duration>,
    last_run: Moment,
    was_skipped: bool,
    pub snoozed_until: Moment,
    /// Of the toast, the hook and the pager.
    pub routes: [Route; 3],
    in_item: bool,
    item_changes: Vec<Moment>,
    listeners: [Listener; 3],
    events_read: usize,
    attempts_read: usize,
}

/// What a channel is meant to hear of, and when.
#[derive(Clone, Copy, Debug, Default)]
pub struct Route {
    pub only_other_checks: bool,
    pub only_from_down: bool,
    pub quiet_at_night: bool,
}

#[derive(Default)]
struct Listener {
    verdict: Verdict,
    flapping: bool,
    parts: BTreeSet<&'static str>,
    /// Those of them that have not mended since. Any other may be told as new.
    lasting_parts: BTreeSet<&'static str>,
    /// This spell's messages, but for reminders and new parts.
    messages: Vec<Moment>,
    /// The rank of the news that it last refused, if it has taken none since.
    refused: Option<u8>,
    /// The highest rank that it has been meant to hear of, and has not.
    owed: u8,
}

impl Oracle {
    /// Call it after each run.
    pub fn judge(&mut self, world: &World) {
        self.follow_the_check(world);
        let attempts =
            &world.attempts[std::mem::replace(&mut self.attempts_read, world.attempts.len())..];
        let mut listeners = std::mem::take(&mut self.listeners);
        let channels = [TOAST, HOOK, PAGER].into_iter().zip(self.routes);
        for ((channel, route), listener) in channels.zip(&mut listeners) {
            let is_quiet = route.is_quiet(world.now);
            let is_snoozed = world.now < self.snoozed_until;
            let is_meant = !is_snoozed
                && route.follows(self.verdict, listener)
                && (channel != PAGER || world.state.checks["a"].escalated);
            if is_meant && channel == HOOK && self.verdict.rank() > listener.verdict.rank() {
                listener.owed = listener.owed.max(self.verdict.rank());
            }
            listener.lasting_parts.retain(|&part| self.parts.contains(part));
            for attempt in attempts.iter().filter(|attempt| attempt.channel == channel) {
                assert!(!is_quiet, "{channel} was called in its quiet hours");
                route.assert_wanted(attempt, listener);
                self.listen(listener, attempt, world.now);
            }
            // The person who acks has seen what the toast would say.
            let acked = world.state.checks["a"].acked.filter(|_| channel == TOAST);
            match acked {
                Some(acked) => listener.learn_by_ack(acked, &world.state.checks["a"].trouble.parts),
                None if is_meant && !is_quiet => self.never_better_than_the_truth(listener),
                None => {}
            }
            assert_bounded(&listener.messages, world.now);
            if !is_snoozed && !is_quiet && listener.refused.is_none() && self.has_ended() {
                assert_eq!((listener.verdict, listener.owed), (Ok, 0), "{channel} is not closed");
            }
        }
        self.listeners = listeners;

        // An ack is a person's doing, so this follows the escalation itself.
        let in_item = world.state.checks["a"].escalated;
        if std::mem::replace(&mut self.in_item, in_item) != in_item {
            assert!(in_item || !self.was_skipped, "a skipped run took the item away");
            self.item_changes.push(world.now);
        }
        assert_bounded(&self.item_changes, world.now);
    }

    pub fn hears_an_ack(&mut self, world: &World) {
        let record = world.state.checks.get("a");
        if let Some((acked, record)) = record.and_then(|record| Some((record.acked?, record))) {
            self.listeners[0].learn_by_ack(acked, &record.trouble.parts);
        }
    }

    fn has_ended(&self) -> bool {
        !self.verdict.is_bad() && !self.was_skipped && self.calm >= Some(SPELL_END)
    }

    fn follow_the_check(&mut self, world: &World) {
        let observation = &world.observations["a"];
        let is_skipped = matches!(observation, Observation::Skipped { .. } | Observation::Paused);
        let elapsed = world.now.since(std::mem::replace(&mut self.last_run, world.now));
        if !std::mem::replace(&mut self.was_skipped, is_skipped) {
            self.calm = self.calm.map(|calm| calm + elapsed);
            self.ok_for = self.ok_for.map(|time| time + elapsed);
        }
        let is_bad_reading = observation.is_bad();
        let mut transitions =
            world.log[self.events_read..].iter().filter_map(|event| match event {
                Event::Transition { check, to, .. } if check == "a" => Some(*to),
                _ => None,
            });
        let new_verdict = transitions.next_back();
        self.events_read = world.log.len();

        let is_bad = new_verdict.unwrap_or(self.verdict).is_bad();
        if !self.verdict.is_bad() && self.ok_for >= Some(SPELL_END) && is_bad {
            self.item_changes.clear();
            self.listeners.iter_mut().for_each(|listener| listener.messages.clear());
        }
        if is_bad_reading || (is_skipped && is_bad) {
            self.calm = None;
            self.ok_for = self.ok_for.filter(|_| !is_bad);
        } else if !is_skipped {
            self.calm.get_or_insert_default();
            self.ok_for.get_or_insert_default();
        }
        if let Some(verdict) = new_verdict {
            assert!(!matches!(observation, Observation::Paused), "it changed in a pause");
            assert!(!is_skipped || verdict > self.verdict, "it improved with no reading");
            if std::mem::replace(&mut self.verdict, verdict) != verdict {
                self.verdict_since = world.now;
            }
            self.is_unchecked |= is_skipped;
        }
        if let Observation::Read { reading, .. } = observation
            && reading.verdict == self.verdict
        {
            self.parts = reading.parts.clone();
        }
    }

    fn listen(&self, listener: &mut Listener, attempt: &Attempt, now: Moment) {
        let news = &attempt.message.news;
        let item = news.items().find(|item| item.check == "a");
        if !attempt.accepted {
            listener.refused = Some(item.map_or(0, worst_rank));
            return;
        }
        listener.refused = None;
        let Some(item) = item else { return };
        let reasons = item.reasons.to_string();
        let named = PARTS.into_iter().filter(|part| reasons.contains(part));
        listener.parts.extend(named.clone());
        let has_new_part = named.filter(|part| listener.lasting_parts.insert(part)).count() > 0;
        let is_repeat = item.verdict == listener.verdict && listener.flapping == is_flapping(item);
        let is_reminder = matches!(item.kind, Kind::StillBad | Kind::Flapping) && is_repeat;
        let is_only_a_new_part = has_new_part && is_repeat;
        if !is_reminder && !is_only_a_new_part {
            listener.messages.push(now);
        }

        let is_no_worse = item.verdict.is_bad() && item.verdict.rank() <= listener.verdict.rank();
        let is_a_change = matches!(item.kind, Kind::Bad | Kind::StillBad) && !is_repeat;
        if is_a_change && is_no_worse && !listener.flapping && !self.is_unchecked {
            assert!(now.since(self.verdict_since) >= HOUR, "told before it had lasted: {item:?}");
        }
        assert!(item.verdict.is_bad() || !self.verdict.is_bad(), "a false recovery: {item:?}");
        if worst_rank(item) >= listener.owed {
            listener.owed = 0;
        }
        (listener.verdict, listener.flapping) = (item.verdict, is_flapping(item));
        if !item.verdict.is_bad() {
            listener.parts.clear();
        }
    }

    fn never_better_than_the_truth(&self, listener: &Listener) {
        let rank = listener.verdict.rank().max(listener.refused.unwrap_or(0));
        assert!(rank >= self.verdict.rank(), "it has not heard {}", self.verdict);
        let knows_parts = self.parts.iter().all(|part| listener.parts.contains(part.as_str()));
        assert!(knows_parts || listener.refused.is_some(), "it has not heard {:?}", self.parts);
    }
}

impl Route {
    /// As lines of a config.
    pub fn keys(self, channel: &str) -> String {
        let table = if channel == TOAST { String::new() } else { format!("{channel}.") };
        let keys = [
            self.only_other_checks.then_some("checks = ['a?', 'b*']"),
            self.only_from_down.then_some("at_least = 'DOWN'"),
            self.quiet_at_night.then_some("quiet = '22:00-07:00'"),
        ];
        keys.into_iter().flatten().map(|key| format!("{table}{key}\n")).collect()
    }

    fn is_quiet(self, now: Moment) -> bool {
        let is_day = || ("07:00".."22:00").contains(&clock_time(now).as_str());
        self.quiet_at_night && !is_day()
    }

    fn follows(self, verdict: Verdict, listener: &Listener) -> bool {
        let is_too_mild = self.only_from_down && verdict.rank() < Down.rank();
        !self.only_other_checks && (!is_too_mild || listener.verdict.is_bad())
    }

    fn assert_wanted(self, attempt: &Attempt, listener: &Listener) {
        for item in attempt.message.news.items().filter(|item| item.check == "a") {
            let worst = item.outage.as_ref().map_or(Ok, |outage| outage.worst).max(item.verdict);
            assert!(self.follows(worst, listener), "it is not meant to hear {item:?}");
        }
    }
}

impl Listener {
    fn learn_by_ack(&mut self, acked: Verdict, parts: &BTreeSet<String>) {
        self.verdict = acked;
        self.parts.extend(PARTS.into_iter().filter(|&part| parts.contains(part)));
    }
}

fn worst_rank(item: &NewsItem) -> u8 {
    item.outage.as_ref().map_or(Ok, |outage| outage.worst).max(item.verdict).rank()
}

fn is_flapping(item: &NewsItem) -> bool {
    item.kind == Kind::Flapping
}

#[track_caller]
fn assert_bounded(times: &[Moment], now: Moment) {
    let in_a_day = times.iter().filter(|&&time| now.since(time) <= DAY).count();
    assert!(in_a_day <= MOST_IN_A_DAY, "{in_a_day} in a day");
}
