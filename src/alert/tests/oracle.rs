//! The three rules of docs/alerting.md, judged from outside: by the readings that went in, the
//! log, and the messages that came out.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use super::expected::{Expected, Step};
use super::world::*;
use crate::alert::event::Event;
use crate::alert::notification::{Kind, NotificationItem};
use crate::alert::observation::Observation;

const MOST_IN_A_DAY: usize = 12;
const EPISODE_END: Duration = HOUR.saturating_mul(4);
/// As [`Expected::parts`] has them, and as reasons do.
const PARTS: [&str; 6] =
    ["part-1", "part-2", "part-3", "part-1 DOWN", "part-2 DOWN", "part-3 DOWN"];

/// Judges one check.
#[derive(Default)]
pub struct Oracle {
    name: &'static str,
    /// Of the toast, the hook and the pager.
    routes: [Route; 3],
    listeners: [Listener; 3],
    expected: Expected,
    verdict_since: Moment,
    /// Whether it has ever been DEGRADED for a day of being skipped.
    was_unchecked: bool,
    was_skipped_for_a_day: bool,
    /// How long it has had only OK readings, leaving out time in which it was skipped.
    calm: Option<Duration>,
    /// The same, but a bad reading that was never confirmed does not interrupt it.
    ok_for: Option<Duration>,
    /// How far the clock has gone back during this calm, which may put off its end.
    stepped_back: Duration,
    last_step: Moment,
    latest_step: Moment,
    last_run: Moment,
    snooze: Option<Range<Moment>>,
    item_changes: Vec<Moment>,
    events_read: usize,
    attempts_read: usize,
}

/// What is routed to a channel, and when.
#[derive(Clone, Copy, Debug, Default)]
pub struct Route {
    pub only_check_b: bool,
    pub only_from_down: bool,
    pub quiet_at_night: bool,
}

#[derive(Default)]
struct Listener {
    verdict: Verdict,
    flapping: bool,
    /// An ack since its last message may have shown it a verdict that was being held.
    knows_by_ack: bool,
    /// An ack has ended since its last message, with the check still in trouble.
    ack_ended: bool,
    parts: BTreeSet<&'static str>,
    /// The parts that have not mended since they were sent. Any other may be sent as new.
    lasting_parts: BTreeSet<&'static str>,
    /// This episode's messages, apart from reminders, worse parts and the ends of acks.
    messages: Vec<Moment>,
    /// The rank of the notification that it last refused, if it has accepted none since.
    refused: Option<u8>,
    /// The highest rank that it should have been sent, and has not accepted.
    owed: u8,
}

impl Oracle {
    pub fn new(name: &'static str, routes: [Route; 3]) -> Self {
        Self { name, routes, ..Self::default() }
    }

    /// Call it after each timer run and each manual check. `seen` is `None` if that left it out.
    pub fn judge(&mut self, world: &World, seen: Option<&Observation>, is_run: bool) {
        self.snooze.take_if(|snooze| !snooze.contains(&world.now));
        let elapsed = world.now.since(std::mem::replace(&mut self.last_step, world.now));
        // A gap between two runs counts as at most `stale_after` toward a day of being skipped.
        let watched_at = |time: Moment| time.since(self.last_run).min(world.config.stale_after);
        self.expected.pass(watched_at(world.now) - watched_at(world.now.minus(elapsed)));
        if is_run {
            self.last_run = world.now;
        }
        self.latest_step = self.latest_step.max(world.now);
        let (now, is_set_back) = (world.now, world.now < self.latest_step);
        let step = Step { is_run, is_snoozed: self.snooze.is_some(), elapsed, now, is_set_back };
        let was_acked = self.expected.is_acked();
        self.follow_the_check(world, seen, step);

        let attempts =
            &world.attempts[std::mem::replace(&mut self.attempts_read, world.attempts.len())..];
        let mut listeners = std::mem::take(&mut self.listeners);
        let channels = [TOAST, HOOK, PAGER].into_iter().zip(self.routes);
        let verdict = self.expected.verdict;
        for ((channel, route), listener) in channels.zip(&mut listeners) {
            let is_quiet = route.is_quiet(world.now);
            let may_wait = !is_run && world.timer_is_running() && has_had_a_burst(world, channel);
            let is_meant = !step.is_snoozed
                && route.follows(self.name, self.expected.counts_for_routing(), listener)
                && (channel != PAGER || self.expected.is_escalated);
            if is_meant && channel == HOOK && verdict.rank() > listener.verdict.rank() {
                listener.owed = listener.owed.max(verdict.rank());
            }
            listener.ack_ended |= was_acked && !self.expected.is_acked();
            listener.ack_ended &= self.expected.in_trouble();
            listener.lasting_parts.retain(|&part| self.expected.parts.contains(part));
            for attempt in attempts.iter().filter(|attempt| attempt.channel == channel) {
                assert!(!is_quiet, "{channel} was called in its quiet hours");
                // Trouble that met `at_least` by being skipped may be sent long afterwards.
                let only_from_down = route.only_from_down && !self.was_skipped_for_a_day;
                Route { only_from_down, ..route }.assert_wanted(self.name, attempt, listener);
                self.listen(listener, attempt, world.now);
            }
            // The person who acks has seen what the toast would say.
            if channel == TOAST && self.expected.is_acked() {
                listener.learn_by_ack(&self.expected);
            } else if is_meant && !is_quiet && !may_wait {
                self.never_better_than_the_truth(listener);
            }
            assert_bounded(&listener.messages, world.now);
            let can_be_reached =
                !step.is_snoozed && !is_quiet && !may_wait && listener.refused.is_none();
            if can_be_reached && seen.is_some() && self.has_ended() {
                assert_eq!((listener.verdict, listener.owed), (Ok, 0), "{channel} is not closed");
            }
        }
        self.listeners = listeners;
        assert_bounded(&self.item_changes, world.now);
    }

    pub fn ack(&mut self) {
        self.expected.ack();
        if self.expected.is_acked() {
            self.listeners[0].learn_by_ack(&self.expected);
        }
    }

    pub fn snooze(&mut self, length: Duration, now: Moment) {
        let running = self.snooze.take().filter(|snooze| snooze.contains(&now));
        let from = running.map_or(now.minus(MINUTE), |snooze| snooze.start);
        self.snooze = Some(from..now.plus(length));
    }

    pub fn is_unobserved(&self) -> bool {
        self.expected.is_unobserved()
    }

    /// The rules measure by the wall clock, so a wait that spans the step may be shorter or longer.
    pub fn clock_steps_back(&mut self, step: Duration) {
        self.verdict_since = Moment::default();
        self.stepped_back += step;
        self.ok_for = self.ok_for.map(|_| EPISODE_END);
        self.restart_counts();
    }

    fn restart_counts(&mut self) {
        self.item_changes.clear();
        self.listeners.iter_mut().for_each(|listener| listener.messages.clear());
    }

    fn has_ended(&self) -> bool {
        !self.expected.verdict.is_bad()
            && !self.is_unobserved()
            && self.calm >= Some(EPISODE_END + self.stepped_back)
    }

    fn follow_the_check(&mut self, world: &World, seen: Option<&Observation>, step: Step) {
        if !self.is_unobserved() {
            self.calm = self.calm.map(|calm| calm + step.elapsed);
            self.ok_for = self.ok_for.map(|time| time + step.elapsed);
        }
        let Some(seen) = seen else { return };

        let (was, was_escalated) = (self.expected.verdict, self.expected.is_escalated);
        let (policy, record) =
            (world.config.rules().policy_of(self.name), &world.state.checks[self.name]);
        let is_transition = self.expected.follow(seen, step, policy, record);
        let verdict = self.expected.verdict;
        let log = &world.log[std::mem::replace(&mut self.events_read, world.log.len())..];
        let logged = log.iter().filter_map(|event| match event {
            Event::Transition { check, from, to, .. } if check == self.name => Some((*from, *to)),
            _ => None,
        });
        assert!(logged.eq(is_transition.then_some((was, verdict))), "the log has {log:?}");

        if !was.is_bad() && verdict.is_bad() && self.ok_for >= Some(EPISODE_END) {
            self.restart_counts();
        }
        if self.expected.reads_bad && (verdict.is_bad() || !self.is_unobserved()) {
            (self.calm, self.stepped_back) = (None, Duration::ZERO);
            self.ok_for = self.ok_for.filter(|_| !verdict.is_bad());
        } else if !self.is_unobserved() {
            self.calm.get_or_insert_default();
            self.ok_for.get_or_insert_default();
        }
        if was != verdict {
            self.verdict_since = world.now;
        }
        self.was_skipped_for_a_day |= self.expected.counts_for_routing() != verdict;
        self.was_unchecked |= self.expected.is_unchecked;
        if was_escalated != self.expected.is_escalated {
            self.item_changes.push(world.now);
        }
    }

    fn listen(&self, listener: &mut Listener, attempt: &Attempt, now: Moment) {
        let notification = &attempt.message.notification;
        let item = notification.items().find(|item| item.check == self.name);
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
        if std::mem::take(&mut listener.knows_by_ack)
            && item.previous.rank() >= listener.verdict.rank()
        {
            listener.verdict = item.previous;
        }
        let is_repeat = item.verdict == listener.verdict && listener.flapping == is_flapping(item);
        let is_reminder = matches!(item.kind, Kind::StillBad | Kind::Flapping) && is_repeat;
        let is_only_a_new_part = has_new_part && is_repeat;
        let ends_an_ack = std::mem::take(&mut listener.ack_ended);
        if !is_reminder && !is_only_a_new_part && !ends_an_ack {
            listener.messages.push(now);
        }

        let is_no_worse = item.verdict.is_bad() && item.verdict.rank() <= listener.verdict.rank();
        let is_a_change = matches!(item.kind, Kind::Bad | Kind::StillBad) && !is_repeat;
        if is_a_change && is_no_worse && !listener.flapping && !self.was_unchecked && !ends_an_ack {
            assert!(
                now.since(self.verdict_since) >= HOUR,
                "notified before it had lasted: {item:?}"
            );
        }
        assert!(
            item.verdict.is_bad() || !self.expected.verdict.is_bad(),
            "a false recovery: {item:?}"
        );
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
        let Expected { verdict, parts, .. } = &self.expected;
        assert!(rank >= verdict.rank(), "it was not sent {verdict}");
        let knows_parts = parts.iter().all(|part| listener.parts.contains(part.as_str()));
        assert!(knows_parts || listener.refused.is_some(), "it was not sent {parts:?}");
        let is_muted = self.expected.is_acked() || self.is_unobserved();
        let is_owed = listener.ack_ended && listener.verdict.is_bad() && !is_muted;
        assert!(!is_owed || listener.refused.is_some(), "it was not sent the end of the ack");
    }
}

impl Route {
    /// As lines of a config.
    pub fn keys(self, channel: &str) -> String {
        let table = if channel == TOAST { String::new() } else { format!("{channel}.") };
        let keys = [
            self.only_check_b.then_some("checks = ['a?', 'b*']"),
            self.only_from_down.then_some("at_least = 'DOWN'"),
            self.quiet_at_night.then_some("quiet = '22:00-07:00'"),
        ];
        keys.into_iter().flatten().map(|key| format!("{table}{key}\n")).collect()
    }

    fn is_quiet(self, now: Moment) -> bool {
        let is_day = || ("07:00".."22:00").contains(&clock_time(now).as_str());
        self.quiet_at_night && !is_day()
    }

    fn follows(self, check: &str, verdict: Verdict, listener: &Listener) -> bool {
        let is_too_mild = self.only_from_down && verdict.rank() < Down.rank();
        (check == "b" || !self.only_check_b) && (!is_too_mild || listener.verdict.is_bad())
    }

    fn assert_wanted(self, check: &str, attempt: &Attempt, listener: &Listener) {
        for item in attempt.message.notification.items().filter(|item| item.check == check) {
            let worst = item.outage.as_ref().map_or(Ok, |outage| outage.worst).max(item.verdict);
            assert!(self.follows(check, worst, listener), "it is not meant to be sent {item:?}");
        }
    }
}

impl Listener {
    fn learn_by_ack(&mut self, acked: &Expected) {
        (self.knows_by_ack, self.ack_ended) = (true, false);
        if acked.verdict.rank() > self.verdict.rank() {
            self.verdict = acked.verdict;
        }
        self.parts.extend(PARTS.into_iter().filter(|&part| acked.parts.contains(part)));
    }
}

/// Whether the channel's last three messages came within a minute.
fn has_had_a_burst(world: &World, channel: &str) -> bool {
    let messages = world.messages(channel);
    messages.last_chunk().is_some_and(|[first, _, last]| last.at.apart(first.at) < MINUTE)
}

fn worst_rank(item: &NotificationItem) -> u8 {
    item.outage.as_ref().map_or(Ok, |outage| outage.worst).max(item.verdict).rank()
}

fn is_flapping(item: &NotificationItem) -> bool {
    item.kind == Kind::Flapping
}

#[track_caller]
fn assert_bounded(times: &[Moment], now: Moment) {
    let in_a_day = times.iter().filter(|&&time| now.since(time) <= DAY).count();
    assert!(in_a_day <= MOST_IN_A_DAY, "{in_a_day} in a day");
}
