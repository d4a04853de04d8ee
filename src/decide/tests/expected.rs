//! What docs/alerts.md says must become of one check, worked out from its observations alone: its
//! verdict, its streak, and whether it is acked and escalated.
//!
//! The docs leave two things to the code, so these are read from it: whether the check is flapping,
//! which the oracle holds to the bound and to the four hours, and whether an ack covers a relapse
//! into trouble that had only just eased.

use std::collections::BTreeSet;
use std::time::Duration;

use super::world::*;
use crate::check::Observation;
use crate::config::Policy;
use crate::state::Record;

#[derive(Default)]
pub struct Expected {
    pub verdict: Verdict,
    pub parts: BTreeSet<String>,
    /// Whether the verdict stands for a day of being skipped.
    pub is_unchecked: bool,
    /// Whether the latest reading was bad, confirmed or not.
    pub reads_bad: bool,
    pub is_escalated: bool,
    ack: Option<Ack>,
    streak: u32,
    /// Readings in a row that disagree with the verdict.
    pending: u32,
    /// Pauses are left out.
    skipped_for: Option<Duration>,
    is_paused: bool,
    /// The timer runs since it began to flap, and whether it has flipped twelve or more runs in.
    flapping: Option<(u32, bool)>,
    /// The worst of the present trouble.
    peak: Extent,
}

#[derive(Clone, Default)]
struct Extent {
    rank: u8,
    parts: BTreeSet<String>,
}

struct Ack {
    surely_covers: Extent,
    may_cover: Extent,
}

/// One timer run or manual check.
#[derive(Clone, Copy)]
pub struct Step {
    pub is_run: bool,
    pub is_snoozed: bool,
    /// Since the step before.
    pub elapsed: Duration,
}

impl Expected {
    pub fn is_acked(&self) -> bool {
        self.ack.is_some()
    }

    pub fn is_unobserved(&self) -> bool {
        self.is_paused || self.skipped_for.is_some()
    }

    pub fn ack(&mut self) {
        if self.in_trouble() {
            self.ack = Some(Ack { surely_covers: self.extent(), may_cover: self.peak.clone() });
        }
    }

    pub fn pass(&mut self, time: Duration) {
        if let Some(skipped_for) = self.skipped_for.as_mut().filter(|_| !self.is_paused) {
            *skipped_for += time;
        }
    }

    /// Holds `record` to the result. Returns whether the log must have a transition.
    pub fn follow(
        &mut self,
        seen: &Observation,
        step: Step,
        policy: Policy,
        record: &Record,
    ) -> bool {
        let streak = self.streak;
        let is_transition = self.observe(seen, policy);
        if !step.is_run {
            self.streak = self.streak.min(streak.max(1));
        }
        assert_eq!((record.verdict(), record.streak()), (self.verdict, self.streak));

        let flips = is_transition || (self.pending > 0 && !self.is_unobserved());
        let was_flapping = self.flapping.is_some();
        self.flapping = record.is_flapping().then(|| match self.flapping {
            None => (0, false),
            Some((runs, persists)) => {
                let runs = runs + u32::from(step.is_run);
                (runs, persists || (flips && runs >= 12))
            }
        });
        self.follow_ack(!was_flapping && self.flapping.is_some(), record);
        self.follow_escalation(step, policy);
        assert_eq!(record.is_escalated(), self.is_escalated, "escalated");
        is_transition
    }

    fn observe(&mut self, seen: &Observation, policy: Policy) -> bool {
        self.is_paused = matches!(seen, Observation::Paused);
        match seen {
            Observation::Paused => false,
            Observation::Skipped { .. } => {
                if *self.skipped_for.get_or_insert_default() < DAY {
                    return false;
                }
                let was_ok = !self.verdict.is_bad();
                if was_ok {
                    (self.verdict, self.is_unchecked) = (Degraded, true);
                }
                (self.reads_bad, self.pending, self.streak) = (true, 0, self.streak + 1);
                was_ok
            }
            Observation::Read { reading, .. } => {
                let is_bad = reading.verdict.is_bad();
                (self.skipped_for, self.reads_bad) = (None, is_bad);
                let turns = is_bad != self.verdict.is_bad();
                let agreeing = if turns { self.pending + 1 } else { 1 };
                let needed = if is_bad { policy.confirm_after } else { policy.recover_after };
                if turns && agreeing < needed {
                    self.pending = agreeing;
                    return false;
                }
                let parts: BTreeSet<String> = reading.parts.names().map(Into::into).collect();
                let is_transition = reading.verdict != self.verdict
                    || self.is_unchecked
                    || !parts.is_subset(&self.parts);
                (self.verdict, self.parts, self.is_unchecked) = (reading.verdict, parts, false);
                (self.pending, self.streak) = (0, if is_bad { self.streak + agreeing } else { 0 });
                is_transition
            }
            _ => {
                self.skipped_for = None;
                self.streak += u32::from(self.verdict.is_bad() && self.pending == 0);
                false
            }
        }
    }

    fn follow_ack(&mut self, began_flapping: bool, record: &Record) {
        let (now, in_trouble) = (self.extent(), self.in_trouble());
        // A flapping check counts as the worst that it has been, even in an earlier outage.
        let rank = if self.flapping.is_some() { Down.rank() } else { now.rank };
        self.peak.rank = self.peak.rank.max(rank);
        self.peak.parts.extend(now.parts.clone());
        if !in_trouble {
            self.peak = Extent::default();
        }
        let is_acked = record.is_acked();
        let Some(ack) = &mut self.ack else { return assert!(!is_acked, "nobody acked it") };
        if !in_trouble || !now.is_within(&ack.may_cover) {
            assert!(!is_acked, "the ack outlived a recovery or worse trouble");
        } else if now.is_within(&ack.surely_covers) && !began_flapping && self.pending == 0 {
            assert!(is_acked, "the ack ended though nothing is worse");
        }
        ack.surely_covers.parts.retain(|part| now.parts.contains(part));
        // A real cause is worse than a lack of runs, whatever its rank.
        if self.is_unchecked {
            ack.surely_covers.rank = 0;
        }
        self.ack.take_if(|_| !is_acked);
    }

    fn follow_escalation(&mut self, step: Step, policy: Policy) {
        let is_excused = self.skipped_for.is_some_and(|time| time < DAY);
        let is_muted = step.is_snoozed || self.is_acked() || self.is_paused || is_excused;
        let has_lasted = self.pending == 0 && Some(self.streak) >= policy.escalate_after;
        let keeps_flapping = step.is_run && self.flapping.is_some_and(|(_, persists)| persists);
        self.is_escalated |= !is_muted && (has_lasted || keeps_flapping);
        self.is_escalated &= self.in_trouble();
    }

    fn in_trouble(&self) -> bool {
        self.verdict.is_bad() || self.flapping.is_some()
    }

    fn extent(&self) -> Extent {
        let rank = if self.is_unchecked { 0 } else { self.verdict.rank() };
        Extent { rank, parts: self.parts.clone() }
    }
}

impl Extent {
    fn is_within(&self, other: &Self) -> bool {
        self.rank <= other.rank && self.parts.is_subset(&other.parts)
    }
}
