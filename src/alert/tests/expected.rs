//! What docs/alerting.md says must become of one alert, worked out from its check's observations
//! alone: its verdict, its streak, and whether it is acked and escalated.
//!
//! The docs leave two things to the code, so these are read from it: whether the alert is flapping,
//! which the oracle holds to the bound and to the four hours, and whether an ack covers trouble
//! that had only just eased when it was given.

use std::time::Duration;

use super::world::*;
use crate::alert::Alert;
use crate::alert::rules::Policy;

#[derive(Default)]
pub struct Expected {
    pub verdict: Verdict,
    /// Whether the verdict stands for a day of being skipped.
    pub is_unchecked: bool,
    /// Whether the latest reading was bad, confirmed or not.
    pub reads_bad: bool,
    pub is_escalated: bool,
    /// Its check was read, and said nothing of it.
    pub is_unseen: bool,
    ack: Option<Ack>,
    streak: u32,
    /// Readings in a row that disagree with the verdict.
    pending: u32,
    /// Pauses are left out.
    skipped_for: Option<Duration>,
    is_paused: bool,
    /// The timer runs since it began to flap, and whether it has flipped twelve or more runs in.
    flapping: Option<(u32, bool)>,
    /// The worst rank of the present trouble.
    peak: u8,
    /// When the verdict began.
    since: Moment,
}

/// In ranks.
struct Ack {
    surely_covers: u8,
    may_cover: u8,
}

/// What an observation of a check says of one of its alerts.
#[derive(Clone, Copy)]
pub enum Seen {
    Read(Verdict, Failures),
    /// The check gave no reading of its parts.
    Unseen,
    NotDue,
    /// `stands_for_check` if a day of this would make this alert DEGRADED.
    Skipped {
        stands_for_check: bool,
    },
    Paused,
}

/// How often a check has had some unmuted bad alert, before this reading.
#[derive(Clone, Copy, Default)]
pub struct Failures {
    readings: u32,
    streak: u32,
}

/// One timer run or manual check.
#[derive(Clone, Copy)]
pub struct Step {
    pub is_run: bool,
    pub is_snoozed: bool,
    /// Since the step before.
    pub elapsed: Duration,
    pub now: Moment,
    /// The clock has been later than this, so a wait may seem longer or shorter than it was.
    pub is_set_back: bool,
}

impl Failures {
    pub fn of<'a>(alerts: impl Iterator<Item = &'a Expected>, policy: Policy) -> Self {
        let mut most = Self::default();
        for alert in alerts.filter(|alert| alert.reads_bad && !alert.is_acked()) {
            let readings =
                if alert.verdict.is_bad() { policy.confirm_after } else { alert.pending };
            most.readings = most.readings.max(readings.min(policy.confirm_after - 1));
            most.streak = most.streak.max(alert.streak);
        }
        most
    }
}

impl Expected {
    pub fn is_acked(&self) -> bool {
        self.ack.is_some()
    }

    /// A check that has been skipped for a day meets any `at_least`.
    pub fn counts_for_routing(&self) -> Verdict {
        if self.skipped_for >= Some(DAY) { Down } else { self.verdict }
    }

    pub fn is_unobserved(&self) -> bool {
        self.is_paused || self.skipped_for.is_some()
    }

    pub fn ack(&mut self) {
        if self.in_trouble() {
            self.ack = Some(Ack { surely_covers: self.rank(), may_cover: self.peak });
        }
    }

    pub fn pass(&mut self, time: Duration) {
        if let Some(skipped_for) = self.skipped_for.as_mut().filter(|_| !self.is_paused) {
            *skipped_for += time;
        }
    }

    /// Holds `alert` to the result. Returns whether the log must have a transition.
    pub fn follow(&mut self, seen: Seen, step: Step, policy: Policy, alert: &Alert) -> bool {
        let is_transition = self.observe(seen, step, policy);
        if is_transition {
            self.since = step.now;
        }
        assert_eq!((alert.verdict(), alert.streak()), (self.verdict, self.streak));

        let is_watched = !self.is_unobserved() && !self.is_unseen;
        let flips = is_transition || (self.pending > 0 && is_watched);
        let was_flapping = self.flapping.is_some();
        self.flapping = alert.is_flapping().then(|| match self.flapping {
            None => (0, false),
            Some((runs, persists)) => {
                let runs = runs + u32::from(step.is_run);
                (runs, persists || (flips && runs >= 12))
            }
        });
        self.follow_ack(was_flapping, alert);
        if is_transition || is_watched {
            self.shrink_ack(step);
        }
        self.follow_escalation(step, policy);
        assert_eq!(alert.is_escalated(), self.is_escalated, "escalated");
        is_transition
    }

    fn observe(&mut self, seen: Seen, step: Step, policy: Policy) -> bool {
        self.is_paused = matches!(seen, Seen::Paused);
        self.is_unseen = matches!(seen, Seen::Unseen);
        match seen {
            Seen::Paused => false,
            Seen::Skipped { stands_for_check } => {
                if *self.skipped_for.get_or_insert_default() < DAY {
                    return false;
                }
                let turns = stands_for_check && !self.verdict.is_bad();
                if turns {
                    (self.verdict, self.is_unchecked) = (Degraded, true);
                }
                (self.reads_bad, self.pending) = (self.verdict.is_bad(), 0);
                self.streak += u32::from(self.reads_bad);
                turns
            }
            Seen::Read(verdict, earlier) => {
                let is_bad = verdict.is_bad();
                (self.skipped_for, self.reads_bad) = (None, is_bad);
                let turns = is_bad != self.verdict.is_bad();
                let agreeing = match (turns, is_bad) {
                    (false, _) => 1,
                    (true, false) => self.pending + 1,
                    (true, true) => self.pending.max(earlier.readings) + 1,
                };
                let needed = if is_bad { policy.confirm_after } else { policy.recover_after };
                if turns && agreeing < needed {
                    self.pending = agreeing;
                    return false;
                }
                let is_transition = verdict != self.verdict || self.is_unchecked;
                (self.verdict, self.is_unchecked, self.pending) = (verdict, false, 0);
                let streak = self.streak.max(earlier.streak);
                self.streak = match (is_bad, step.is_run) {
                    (false, _) => 0,
                    (true, false) => streak.max(1),
                    (true, true) => agreeing.max(streak + 1),
                };
                is_transition
            }
            Seen::NotDue | Seen::Unseen => {
                self.skipped_for = None;
                self.streak += u32::from(step.is_run && self.verdict.is_bad() && self.pending == 0);
                false
            }
        }
    }

    /// A verdict that stands for a day of being skipped needs no second day.
    pub fn skip_a_day(&mut self) {
        self.skipped_for = Some(DAY);
    }

    fn follow_ack(&mut self, was_flapping: bool, alert: &Alert) {
        let is_flapping = self.flapping.is_some();
        let began_flapping = is_flapping && !was_flapping;
        let (rank, in_trouble) = (self.rank(), self.in_trouble());
        // A flapping alert counts as the worst that it has been, even in an earlier outage.
        self.peak = self.peak.max(if is_flapping { Down.rank() } else { rank });
        if !in_trouble {
            self.peak = 0;
        }
        let is_acked = alert.ack().is_some();
        let Some(ack) = &mut self.ack else { return assert!(!is_acked, "nobody acked it") };
        if !in_trouble || rank > ack.may_cover || (was_flapping && !is_flapping) {
            assert!(!is_acked, "the ack outlived a recovery, a flapping or worse trouble");
        } else if rank <= ack.surely_covers && !began_flapping && self.pending == 0 {
            assert!(is_acked, "the ack ended though nothing is worse");
        }
        // A real cause is worse than a lack of runs, whatever its rank.
        if self.is_unchecked {
            ack.surely_covers = 0;
        }
        self.ack.take_if(|_| !is_acked);
    }

    /// A rank that has been better for an hour is no longer covered, unless the alert is flapping.
    fn shrink_ack(&mut self, Step { now, is_set_back, .. }: Step) {
        let Some(ack) = self.ack.as_mut().filter(|_| self.flapping.is_none()) else { return };
        let has_lasted = now.since(self.since) >= HOUR;
        if has_lasted || is_set_back {
            ack.surely_covers = ack.surely_covers.min(self.verdict.rank());
        }
        if has_lasted && !is_set_back {
            ack.may_cover = ack.may_cover.min(self.verdict.rank());
        }
    }

    fn follow_escalation(&mut self, step: Step, policy: Policy) {
        let is_excused = self.skipped_for.is_some_and(|time| time < DAY);
        let is_muted = step.is_snoozed || self.is_acked() || self.is_paused || is_excused;
        let has_lasted = self.pending == 0 && Some(self.streak) >= policy.escalate_after;
        let keeps_flapping = step.is_run && self.flapping.is_some_and(|(_, persists)| persists);
        self.is_escalated |= !is_muted && (has_lasted || keeps_flapping);
        self.is_escalated &= self.in_trouble();
    }

    pub fn in_trouble(&self) -> bool {
        self.verdict.is_bad() || self.flapping.is_some()
    }

    fn rank(&self) -> u8 {
        if self.is_unchecked { 0 } else { self.verdict.rank() }
    }
}
