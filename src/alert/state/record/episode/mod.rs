//! An episode lasts from a check's first outage until it has been OK for four hours on end. It
//! decides how bad the check counts as, for every channel and the attention file alike. A worsening
//! counts at once. An improvement is held back whenever it could break the bound of `CHANGES_A_DAY`.

mod flapping;
mod mending;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(super) use self::flapping::FlapSigns;
use self::flapping::Flapping;
use self::mending::Mending;
use super::confirmed::{Confirmed, Outage, Trouble};
use crate::base::moment::{DAY, HOUR, Moment, RunStamp};
use crate::base::verdict::{Parts, Reasons, Verdict};

const ENDS_AFTER: Duration = HOUR.saturating_mul(4);
/// How long a bad verdict that is no worse than the one before must last to be notified.
pub const EASING_TAKES: Duration = HOUR;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Episode {
    phase: Phase,
    outages: u32,
    flappings: u32,
    budget: Budget,
    worst: Verdict,
    cause: Reasons,
    /// When its steady OK readings began, put forward by any time that it was skipped or paused.
    ok_since: Option<Moment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum Phase {
    #[default]
    Recovered,
    Firing(Alert),
    /// The check counts as the worst of the episode until it settles.
    Flapping {
        alert: Alert,
        flapping: Flapping,
    },
}

/// A check that has just taken in an observation.
pub(super) struct Step<'a> {
    pub confirmed: &'a mut Confirmed,
    pub signs: &'a mut FlapSigns,
    pub is_transition: bool,
    pub run: RunStamp,
    pub is_timer_run: bool,
}

impl Step<'_> {
    fn unconfirmed_failures(&self) -> Option<(Verdict, &Reasons)> {
        self.signs.unconfirmed_failures(self.confirmed.pending())
    }

    /// The trouble that the readings show, and its cause.
    fn seen(&self) -> (Trouble, Reasons) {
        match self.unconfirmed_failures() {
            Some((verdict, cause)) => (Trouble { verdict, ..Trouble::default() }, cause.clone()),
            None => (self.confirmed.trouble().clone(), self.confirmed.reasons()),
        }
    }
}

/// Moves a check's episode on by one step, and begins a new one if need be.
pub(super) fn update(episode: &mut Option<Episode>, mut step: Step<'_>) {
    step.signs.note_run(step.run.number, step.is_transition);
    let (seen, cause) = step.seen();
    if seen.verdict.is_bad() && episode.as_ref().is_none_or(|it| it.alert().is_none()) {
        // The last episode is dropped only now, so that four hours of OK need no write.
        episode.take_if(|episode| episode.is_over(step.run.at));
        episode.get_or_insert_default().outages += 1;
    }
    if let Some(episode) = episode {
        episode.advance(seen, cause, &mut step);
    }
}

impl Episode {
    pub fn begun(trouble: Trouble, cause: Reasons, since: Moment) -> Self {
        let mut episode = Self { outages: 1, worst: trouble.verdict, cause, ..Self::default() };
        episode.phase = Phase::Firing(Alert { trouble, ..Alert::default() });
        episode.budget.spend(since);
        episode
    }

    pub fn trouble(&self) -> &Trouble {
        self.alert().map_or(Trouble::none(), |alert| &alert.trouble)
    }

    pub fn flapping(&self) -> Option<&Flapping> {
        if let Phase::Flapping { flapping, .. } = &self.phase { Some(flapping) } else { None }
    }

    /// The present flapping, as one outage.
    pub fn flapping_outage(&self) -> Option<Outage> {
        self.flapping().map(|flapping| self.outage_of(flapping, None))
    }

    pub fn is_escalated(&self) -> bool {
        self.alert().is_some_and(|alert| alert.escalated)
    }

    pub fn set_escalated(&mut self, is_escalated: bool) {
        if let Some(alert) = self.alert_mut() {
            alert.escalated = is_escalated;
        }
    }

    pub fn is_acked(&self) -> bool {
        self.alert().is_some_and(|alert| alert.ack.is_some())
    }

    pub fn ack_note(&self) -> Option<&str> {
        self.alert()?.ack.as_ref()?.note.as_deref()
    }

    pub fn ack(&mut self, note: Option<String>) {
        if let Some(alert) = self.alert_mut() {
            alert.acknowledge(note);
        }
    }

    pub fn undo_ack(&mut self) -> bool {
        self.alert_mut().and_then(|alert| alert.ack.take()).is_some()
    }

    /// Returns whether new words can be notified now. While it flaps, only a worsening is.
    pub fn spend_on_new_words(&mut self, now: Moment) -> bool {
        let is_allowed =
            matches!(self.phase, Phase::Firing(_)) && self.budget.allows(Reserve::AfterEasing, now);
        if is_allowed {
            self.budget.spend(now);
        }
        is_allowed
    }

    pub fn count_notification(&mut self, now: Moment) {
        self.budget.spend(now);
    }

    /// Leaves time in which the check was not read out of the four hours that end the episode.
    pub fn discount(&mut self, unobserved: Duration) {
        self.ok_since = self.ok_since.map(|since| since.plus(unobserved));
    }

    pub fn times_mut(&mut self) -> impl Iterator<Item = &mut Moment> {
        let (alert, flapping) = match &mut self.phase {
            Phase::Flapping { alert, flapping } => (Some(alert), Some(flapping.since_mut())),
            Phase::Firing(alert) => (Some(alert), None),
            Phase::Recovered => (None, None),
        };
        let mending = alert.into_iter().flat_map(|alert| alert.mending.times_mut());
        self.budget.times_mut().chain(&mut self.ok_since).chain(flapping).chain(mending)
    }

    fn advance(&mut self, seen: Trouble, cause: Reasons, step: &mut Step<'_>) {
        if seen.verdict >= self.worst {
            (self.worst, self.cause) = (seen.verdict, cause);
        }
        // Between outages, a bad reading that is not confirmed does not restart the four hours.
        let is_trouble = self.alert().is_some() || seen.verdict.is_bad();
        let is_calm = !(is_trouble && step.confirmed.latest().is_bad());
        self.ok_since = is_calm.then(|| self.ok_since.unwrap_or(step.run.at));
        if let Phase::Flapping { flapping, .. } = &mut self.phase {
            flapping.note_run(step);
        }

        let (is_worse, now) = (seen.is_worse_than(self.trouble()), step.run.at);
        self.alert_mut().into_iter().for_each(|alert| alert.follow_parts(&seen.parts, now));
        self.phase = match (std::mem::take(&mut self.phase), is_worse) {
            (Phase::Recovered, false) => Phase::Recovered,
            (Phase::Recovered, true) => self.worsen(Alert::default(), None, &seen, step),
            (Phase::Firing(alert), true) => self.worsen(alert, None, &seen, step),
            (Phase::Firing(alert), false) if step.confirmed.is_bad() => self.ease(alert, step),
            (Phase::Firing(alert), false) => self.recover(alert, step),
            (Phase::Flapping { alert, flapping }, true) => {
                self.worsen(alert, Some(flapping), &seen, step)
            }
            (Phase::Flapping { alert, flapping }, false) => self.settle(alert, flapping, step),
        };
        if let Phase::Flapping { alert, .. } = &mut self.phase {
            alert.trouble.verdict = self.worst;
        }
        let is_flapping = self.flapping().is_some();
        if let Some(alert) = self.alert_mut() {
            // Again, since the alert may be new, or have eased.
            alert.follow_parts(&seen.parts, now);
            alert.follow_ack(step.confirmed, is_flapping, now);
        }
    }

    fn worsen(
        &mut self,
        mut alert: Alert,
        mut flapping: Option<Flapping>,
        seen: &Trouble,
        step: &Step<'_>,
    ) -> Phase {
        // A part that is new or worse is outside the bound, so it is free and begins no flapping.
        if seen.is_graver_than(&alert.trouble) {
            if flapping.is_none() && self.flaps_on_worsening(step) {
                flapping = Some(self.begin_flapping(step));
            }
            (alert.trouble.verdict, alert.trouble.unchecked) = (seen.verdict, seen.unchecked);
            self.budget.spend(step.run.at);
        }
        match flapping {
            Some(flapping) => Phase::Flapping { alert, flapping },
            None => Phase::Firing(alert),
        }
    }

    /// Lets a milder verdict or a mended part count, after which a relapse is notified again.
    fn ease(&mut self, mut alert: Alert, step: &Step<'_>) -> Phase {
        let now = step.run.at;
        let eased = alert.eased(step.confirmed, now);
        if !eased.is_same_as(&alert.trouble) && self.budget.allows(Reserve::AfterEasing, now) {
            alert.trouble = eased;
            self.budget.spend(now);
        }
        Phase::Firing(alert)
    }

    fn recover(&mut self, alert: Alert, step: &Step<'_>) -> Phase {
        let flapping = self.flaps_on_recovery(step).then(|| self.begin_flapping(step));
        self.budget.spend(step.run.at);
        flapping.map_or(Phase::Recovered, |flapping| Phase::Flapping { alert, flapping })
    }

    fn settle(&mut self, mut alert: Alert, flapping: Flapping, step: &mut Step<'_>) -> Phase {
        if !self.has_settled(&flapping, step) {
            return Phase::Flapping { alert, flapping };
        }
        *step.signs = FlapSigns::default();
        self.budget.spend(step.run.at);
        if !step.confirmed.is_bad() {
            step.confirmed.replace_outage(self.outage_of(&flapping, self.ok_since));
            return Phase::Recovered;
        }
        // The flapping message promised another when the check settles.
        alert.ack = None;
        // Parts that have mended stay until `ease` can afford to drop them.
        alert.trouble = Trouble { parts: alert.trouble.parts, ..*step.confirmed.trouble() };
        Phase::Firing(alert)
    }

    /// Whether the budget allows a recovery, or the end of a flapping on the confirmed verdict.
    fn can_afford_to_end(&self, step: &Step<'_>) -> bool {
        let can_rise =
            !self.worst.is_critical() || step.confirmed.trouble().verdict == Verdict::Degraded;
        let reserve = if can_rise { Reserve::WhileRankCanRise } else { Reserve::AtTopRank };
        self.budget.allows(reserve, step.run.at)
    }

    fn is_over(&self, now: Moment) -> bool {
        self.ok_since.is_some_and(|since| now.apart(since) >= ENDS_AFTER)
    }

    fn outage_of(&self, flapping: &Flapping, end: Option<Moment>) -> Outage {
        Outage { start: flapping.since(), end, worst: self.worst, cause: self.cause.clone() }
    }

    fn alert(&self) -> Option<&Alert> {
        match &self.phase {
            Phase::Firing(alert) | Phase::Flapping { alert, .. } => Some(alert),
            Phase::Recovered => None,
        }
    }

    fn alert_mut(&mut self) -> Option<&mut Alert> {
        match &mut self.phase {
            Phase::Firing(alert) | Phase::Flapping { alert, .. } => Some(alert),
            Phase::Recovered => None,
        }
    }
}

/// Trouble that people are to know of. Its escalation and its ack end with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Alert {
    pub trouble: Trouble,
    pub escalated: bool,
    pub ack: Option<Ack>,
    #[serde(default, skip_serializing_if = "Mending::is_empty")]
    pub mending: Mending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Ack {
    /// Any trouble that is worse than this ends the ack. It shrinks as the trouble mends.
    covers: Trouble,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Alert {
    /// A second ack with no note keeps the note of the first.
    pub fn acknowledge(&mut self, note: Option<String>) {
        let note = note.or(self.ack.take().and_then(|earlier| earlier.note));
        self.ack = Some(Ack { covers: self.trouble.audible(), note });
    }

    /// Counts the parts that are new or worse, and forgets those that have been gone for a day.
    pub fn follow_parts(&mut self, seen: &Parts, now: Moment) {
        self.trouble.parts.update(seen);
        self.mending.follow(&self.trouble.parts, seen, now);
        self.trouble.parts.limit(|name| self.mending.worst_within(DAY, name, now));
    }

    /// The trouble without what has been better for an hour. A part that has mended is left out at
    /// once, unless an ack still covers it. A check that gave no verdict has said nothing of its parts.
    pub fn eased(&self, confirmed: &Confirmed, now: Moment) -> Trouble {
        let has_lasted = now.apart(confirmed.since()) >= EASING_TAKES;
        let confirmed = confirmed.trouble();
        let mut parts = self.trouble.parts.clone();
        parts.limit(|name| self.mending.worst_within(EASING_TAKES, name, now));
        if self.ack.is_none() && confirmed.verdict != Verdict::Unparseable {
            parts.retain(|name| confirmed.parts.contains(name));
        }
        parts.update(&confirmed.parts);
        Trouble { parts, ..*if has_lasted { confirmed } else { &self.trouble } }
    }

    /// Ends the ack if the trouble is worse than it covers. Otherwise it stops covering each rank
    /// that has been better for an hour, whether or not the budget lets that improvement count.
    pub fn follow_ack(&mut self, confirmed: &Confirmed, is_flapping: bool, now: Moment) {
        let counted = self.trouble.audible();
        let present = if is_flapping { counted.clone() } else { confirmed.trouble().audible() };
        self.ack.take_if(|ack| present.is_worse_than(&ack.covers));
        let Some(Ack { covers, .. }) = &mut self.ack else { return };
        covers.parts.limit(|name| counted.parts.verdict_of(name));
        // Whoever acks a flapping check expects it to be better and worse by turns.
        if is_flapping {
            return;
        }
        covers.parts.limit(|name| self.mending.worst_within(EASING_TAKES, name, now));
        let verdict = confirmed.trouble().verdict;
        if now.apart(confirmed.since()) >= EASING_TAKES && verdict.rank() < covers.verdict.rank() {
            covers.verdict = verdict;
        }
    }
}

/// Why one episode gives a channel at most 12 notifications in any day.
///
/// Each change of a check's trouble uses one of 11. The twelfth is for a channel that lags, and
/// gets a change of the day before. Some changes are never held back, so any other is made only if
/// it leaves room for the most of those that can follow it:
///
/// | After | These can follow unasked | Reserve |
/// |---|---|---|
/// | the episode's start | two plain outages of DEGRADED, DOWN and OK (6); flapping, a higher rank, and its end (3) | 9 |
/// | an easing, or a report's new words | the relapse and its recovery (2); the second plain outage (3); flapping and its end (2) | 7 |
/// | a later recovery or a settling, while the rank can still rise | flapping, a higher rank, and its end | 3 |
/// | the same, once it cannot | flapping and its end | 2 |
///
/// The rows count on `flapping.rs`: after the plain outages, and once five are used, the next
/// worsening begins a flapping. Reminders, the end of an ack, and parts that are new or worse are
/// outside the bound. A part that hovers still keeps to it, since each relapse takes an easing.
const CHANGES_A_DAY: usize = 11;

/// The rows of the table that are for a change which can be held back.
#[derive(Clone, Copy)]
enum Reserve {
    AfterEasing = 7,
    WhileRankCanRise = 3,
    AtTopRank = 2,
}

/// When the trouble changed, in the last day.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Budget(Vec<Moment>);

impl Budget {
    pub fn used(&self, now: Moment) -> usize {
        self.0.iter().filter(|&&change| now.apart(change) <= DAY).count()
    }

    /// Whether one more change leaves `reserve`.
    pub fn allows(&self, reserve: Reserve, now: Moment) -> bool {
        self.used(now) + (reserve as usize) < CHANGES_A_DAY
    }

    pub fn spend(&mut self, now: Moment) {
        self.0.retain(|&change| now.apart(change) <= DAY);
        self.0.push(now);
    }

    pub fn times_mut(&mut self) -> impl Iterator<Item = &mut Moment> {
        self.0.iter_mut()
    }
}
