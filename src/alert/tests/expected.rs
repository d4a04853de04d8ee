//! What docs/alerting.md says must become of one check, worked out from its observations alone: its
//! verdict, its streak, and whether it is acked and escalated.
//!
//! The docs leave two things to the code, so these are read from it: whether the check is flapping,
//! which the oracle holds to the bound and to the four hours, and whether an ack covers trouble
//! that had only just eased when it was given.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::world::*;
use crate::alert::observation::Observation;
use crate::alert::rules::Policy;
use crate::alert::state::record::Record;

#[derive(Default)]
pub struct Expected {
    pub verdict: Verdict,
    /// The name of each failed part, and also `NAME DOWN` if it has that rank.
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
    /// When each of the peak's parts was first found missing from `parts`.
    better_since: BTreeMap<String, Moment>,
    /// When the verdict began.
    since: Moment,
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
    pub now: Moment,
    /// The clock has been later than this, so a wait may seem longer or shorter than it was.
    pub is_set_back: bool,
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
        let (streak, was) = (self.streak, (self.verdict, self.is_unchecked));
        let is_transition = self.observe(seen, policy);
        if was != (self.verdict, self.is_unchecked) {
            self.since = step.now;
        }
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
        self.follow_ack(was_flapping, record);
        if is_transition || !self.is_unobserved() {
            self.shrink_ack(step);
        }
        self.follow_escalation(step, policy);
        assert_eq!(record.is_escalated(), self.is_escalated, "escalated");
        is_transition
    }

    fn observe(&mut self, seen: &Observation, policy: Policy) -> bool {
        self.is_paused = matches!(seen, Observation::Paused);
        match seen {
            Observation::Paused => false,
            Observation::Skipped { .. } => {
                // A verdict that stands for a day of being skipped needs no second day.
                if self.is_unchecked {
                    self.skipped_for = Some(DAY);
                }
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
                let parts: BTreeSet<String> = reading
                    .parts
                    .iter()
                    .flat_map(|(name, part)| {
                        [name.to_owned()]
                            .into_iter()
                            .chain(part.verdict().is_critical().then(|| format!("{name} DOWN")))
                    })
                    .collect();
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

    fn follow_ack(&mut self, was_flapping: bool, record: &Record) {
        let is_flapping = self.flapping.is_some();
        let began_flapping = is_flapping && !was_flapping;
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
        if !in_trouble || !now.is_within(&ack.may_cover) || (was_flapping && !is_flapping) {
            assert!(!is_acked, "the ack outlived a recovery, a flapping or worse trouble");
        } else if now.is_within(&ack.surely_covers) && !began_flapping && self.pending == 0 {
            assert!(is_acked, "the ack ended though nothing is worse");
        }
        // A real cause is worse than a lack of runs, whatever its rank.
        if self.is_unchecked {
            ack.surely_covers.rank = 0;
        }
        self.ack.take_if(|_| !is_acked);
    }

    /// What has been better for an hour is no longer covered, unless the check is flapping.
    fn shrink_ack(&mut self, Step { now, is_set_back, .. }: Step) {
        let better = self.peak.parts.difference(&self.parts);
        let since = |part: &String| (part.clone(), *self.better_since.get(part).unwrap_or(&now));
        self.better_since = better.map(since).collect();
        let Some(ack) = &mut self.ack else { return };
        let shrink = |covered: &mut Extent, takes: Duration| {
            let has_lasted = |since: &Moment| now.since(*since) >= takes;
            covered.parts.retain(|part| !self.better_since.get(part).is_some_and(has_lasted));
            if has_lasted(&self.since) && self.flapping.is_none() {
                covered.rank = covered.rank.min(self.verdict.rank());
            }
        };
        shrink(&mut ack.surely_covers, if is_set_back { Duration::ZERO } else { HOUR });
        if !is_set_back && self.flapping.is_none() {
            shrink(&mut ack.may_cover, HOUR);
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
