//! What is known of one check, and how an observation changes it. Nothing here does any I/O.
//!
//! `confirmed` turns readings into a verdict. `episode` turns that verdict into the [`Trouble`] that
//! people are notified of, which worsens at once and may improve later.

mod confirmed;
mod episode;
mod watch;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::confirmed::Confirmed;
pub use self::confirmed::{Confirmation, Outage, Pending, Trouble};
pub use self::episode::EASING_TAKES;
use self::episode::{Episode, FlapSigns};
use self::watch::Watch;
use super::escalation::EscalatedCheck;
use crate::alert::memo::Memo;
use crate::base::moment::{HOUR, Moment, RunStamp};
use crate::base::text;
use crate::base::verdict::{Reading, Reasons, Verdict};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Record {
    /// An observation that started from a lower revision is older than what is stored.
    revision: u64,
    /// The check's `alert` key.
    alert: bool,
    /// Whether it is one of our own faults. Its name cannot tell, since a user's check may be `timer`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_own: bool,
    watch: Watch,
    confirmed: Confirmed,
    flap_signs: FlapSigns,
    /// The present episode, or else the last one.
    episode: Option<Episode>,
    memo: Option<Memo>,
    #[serde(default, skip_serializing_if = "Wording::is_unused")]
    wording: Wording,
}

/// Questions.
impl Record {
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn alerts(&self) -> bool {
        self.alert
    }

    pub fn is_own(&self) -> bool {
        self.is_own
    }

    pub fn memo(&self) -> Option<&Memo> {
        self.memo.as_ref()
    }

    /// False while it has no reading to go by, so that its OK means nothing.
    pub fn has_verdict(&self) -> bool {
        self.confirmed.is_known()
    }

    /// The confirmed verdict.
    pub fn verdict(&self) -> Verdict {
        self.confirmed().verdict
    }

    /// The confirmed verdict with its parts.
    pub fn confirmed(&self) -> &Trouble {
        self.confirmed.trouble()
    }

    /// When the confirmed verdict began.
    pub fn since(&self) -> Moment {
        self.confirmed.since()
    }

    pub fn streak(&self) -> u32 {
        self.confirmed.streak()
    }

    /// Empty while OK: those reasons change on quiet runs, so they are kept in `last_run`.
    pub fn reasons(&self) -> Reasons {
        self.confirmed.reasons()
    }

    pub fn pending(&self) -> Option<&Pending> {
        self.confirmed.pending()
    }

    /// The last reading, confirmed or not.
    pub fn latest(&self) -> Verdict {
        self.confirmed.latest()
    }

    /// Whether its last UNPARSEABLE reading was a timeout.
    pub fn timed_out(&self) -> bool {
        self.confirmed.timed_out()
    }

    /// The present outage, or else the last one.
    pub fn outage(&self) -> Option<&Outage> {
        self.confirmed.outage()
    }

    /// As [`Self::outage`], but all of a flapping counts as one outage.
    pub fn whole_outage(&self) -> Option<Outage> {
        self.episode.as_ref().and_then(Episode::flapping_outage).or(self.outage().cloned())
    }

    /// The reasons of the present trouble, even while a flapping check reads OK.
    pub fn cause(&self) -> Reasons {
        match self.whole_outage() {
            Some(outage) if !self.verdict().is_bad() => outage.cause,
            _ => self.reasons(),
        }
    }

    /// How bad the check counts as. It is worse than the confirmed verdict while an improvement is
    /// held back.
    pub fn trouble(&self) -> &Trouble {
        self.episode.as_ref().map_or(Trouble::none(), Episode::trouble)
    }

    /// The trouble that a channel would be sent if it knew nothing yet.
    pub fn audible(&self) -> Trouble {
        let (counted, confirmed) = (self.trouble().audible(), self.confirmed().audible());
        if self.is_flapping() {
            return Trouble { verdict: counted.verdict.max(confirmed.verdict), ..counted };
        }
        Trouble { parts: counted.parts, ..confirmed }
    }

    /// Whether all of its trouble is in parts that are muted at their source.
    pub fn is_muted_at_source(&self) -> bool {
        self.trouble().parts.has_muted() && !self.audible().verdict.is_bad()
    }

    pub fn in_trouble(&self) -> bool {
        self.trouble().verdict.is_bad()
    }

    pub fn flapping_since(&self) -> Option<Moment> {
        Some(self.episode.as_ref()?.flapping()?.since())
    }

    pub fn is_flapping(&self) -> bool {
        self.flapping_since().is_some()
    }

    /// Whether it has flipped again, twelve runs or more into its flapping.
    pub fn keeps_flapping(&self) -> bool {
        self.episode.as_ref().and_then(Episode::flapping).is_some_and(|it| it.persists())
    }

    pub fn has_frequent_transitions(&self) -> bool {
        self.flap_signs.has_frequent_transitions()
    }

    /// The worst verdict and its cause, if the last reading was one unconfirmed failure too many.
    pub fn unconfirmed_failures(&self) -> Option<(Verdict, &Reasons)> {
        self.flap_signs.unconfirmed_failures(self.pending()).filter(|_| !self.is_paused())
    }

    /// It changes when a report has new words that are to be notified.
    pub fn edition(&self) -> u32 {
        self.wording.edition
    }

    /// Whether a report has new words that wait for room in the episode's budget.
    pub fn has_held_words(&self) -> bool {
        self.wording.is_held
    }

    pub fn is_escalated(&self) -> bool {
        self.episode.as_ref().is_some_and(Episode::is_escalated)
    }

    pub fn is_acked(&self) -> bool {
        self.episode.as_ref().is_some_and(Episode::is_acked)
    }

    pub fn ack_note(&self) -> Option<&str> {
        self.episode.as_ref()?.ack_note()
    }
}

/// One method for each kind of observation, here or in `watch`, then [`Self::update_episode`]. Those that can cause a
/// transition return its reasons.
impl Record {
    pub fn read(&mut self, reading: &Reading, needs: Confirmation, now: Moment) -> Option<Reasons> {
        self.resume(now);
        let is_transition = self.confirmed.read(reading, needs, now);
        self.flap_signs.note_reading(reading, self.confirmed.pending().is_none());
        is_transition.then(|| reading.reasons.clone())
    }

    /// After [`Self::read`] of a report that is no transition. Returns whether its words are to be
    /// logged.
    pub fn reword(&mut self, before: &Self, now: Moment) -> bool {
        let earlier = (before.reasons(), before.since());
        self.wording.follow(earlier, &self.confirmed.reasons(), now)
    }

    /// The probe has nothing to judge yet.
    pub fn await_reading(&mut self, now: Moment) {
        self.resume(now);
        self.confirmed.lack_reading(now);
    }

    /// The check was not due. That counts as a run, or an hourly check would take hours to escalate.
    pub fn stand(&mut self, now: Moment) {
        self.resume(now);
        self.confirmed.stand();
    }

    /// Brings the trouble in line with the confirmed verdict, as far as the episode's budget allows.
    pub fn update_episode(&mut self, is_transition: bool, run: RunStamp, is_timer_run: bool) {
        // A run that did not read the check is no evidence that it has steadied.
        if is_transition || !self.is_unobserved() {
            let Self { episode, confirmed, flap_signs: signs, .. } = self;
            episode::update(
                episode,
                episode::Step { confirmed, signs, is_transition, run, is_timer_run },
            );
        }
        if is_transition {
            self.wording.restart();
        } else if self.wording.is_held
            && self.episode.as_mut().is_some_and(|episode| episode.spend_on_new_words(run.at))
        {
            self.wording.is_held = false;
            self.wording.edition = self.wording.edition.wrapping_add(1);
        }
    }
}

/// Other changes.
impl Record {
    pub fn new(now: Moment) -> Self {
        Self { confirmed: Confirmed::unknown(now), ..Self::default() }
    }

    /// A check whose outage began before this state did.
    pub fn in_outage(known: EscalatedCheck, streak: u32) -> Self {
        let EscalatedCheck { verdict, parts, since, reasons, .. } = known;
        let trouble = Trouble { verdict, parts, unchecked: false };
        Self {
            alert: true,
            episode: Some(Episode::begun(trouble.clone(), reasons.clone(), since)),
            confirmed: Confirmed::bad(trouble, reasons, streak, since),
            ..Self::default()
        }
    }

    /// For a record that takes the place of another.
    pub fn with_revision(self, revision: u64) -> Self {
        Self { revision, ..self }
    }

    pub fn raise_revision(&mut self) {
        self.revision += 1;
    }

    pub fn set_own(&mut self, is_own: bool) {
        self.is_own = is_own;
    }

    pub fn set_alerts(&mut self, alerts: bool) {
        self.alert = alerts;
    }

    /// With no memo, the last one still holds. An empty one drops it.
    pub fn remember(&mut self, memo: Option<&Memo>) {
        if let Some(memo) = memo {
            self.memo = if memo.is_empty() { None } else { Some(memo.clone()) };
        }
    }

    pub fn take_memo(&mut self) -> Option<Memo> {
        self.memo.take()
    }

    pub fn limit_streak(&mut self, most: u32) {
        self.confirmed.limit_streak(most);
    }

    /// Only a check that is in trouble can be escalated.
    pub fn set_escalated(&mut self, is_escalated: bool) {
        self.episode.iter_mut().for_each(|episode| episode.set_escalated(is_escalated));
    }

    /// Acknowledges the present trouble, if there is any.
    pub fn ack(&mut self, note: Option<&str>) {
        self.episode.iter_mut().for_each(|episode| episode.ack(note.map(str::to_owned)));
    }

    /// Returns whether there was an ack.
    pub fn undo_ack(&mut self) -> bool {
        self.episode.as_mut().is_some_and(Episode::undo_ack)
    }

    /// Counts a notification that the episode did not cause itself against its budget.
    pub fn count_notification(&mut self, now: Moment) {
        self.episode.iter_mut().for_each(|episode| episode.count_notification(now));
    }

    /// The stored times that must not lie in the future.
    pub fn times_mut(&mut self) -> impl Iterator<Item = &mut Moment> {
        let skipped = match &mut self.watch {
            Watch::Observed => None,
            Watch::Skipped(skipped) => Some(skipped),
            Watch::Paused { skipped, .. } => skipped.as_mut(),
        };
        let of_episode = self.episode.iter_mut().flat_map(Episode::times_mut);
        self.confirmed.times_mut().chain(of_episode).chain(skipped.map(|it| &mut it.since))
    }
}

/// How often reasons that differ only in their numbers are logged.
const NUMBERS_EVERY: Duration = HOUR;

/// New words under an old verdict. A probe's reasons drift, but a script that calls `report` chooses
/// its words, and new ones may describe a second fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Wording {
    /// How many times new words have been let through. A channel is notified if it was sent another
    /// edition.
    pub edition: u32,
    /// New words wait for the episode's budget.
    pub is_held: bool,
    /// What the log last said, and when, if the reasons have changed since the last transition.
    logged: Option<(Reasons, Moment)>,
}

impl Wording {
    pub fn is_unused(&self) -> bool {
        *self == Self::default()
    }

    /// The line of a transition has the present words.
    pub fn restart(&mut self) {
        *self = Self { edition: self.edition, ..Self::default() };
    }

    /// Returns whether `reasons` are to be logged. `earlier` are the ones that they replace, with the
    /// time of the verdict.
    pub fn follow(&mut self, earlier: (Reasons, Moment), reasons: &Reasons, now: Moment) -> bool {
        if self.logged.is_none() && earlier.0 == *reasons {
            return false;
        }
        let (logged, at) = self.logged.get_or_insert(earlier);
        let is_new = !text::differ_only_in_numbers(&logged.to_string(), &reasons.to_string());
        let is_due = is_new || (logged != reasons && now.apart(*at) >= NUMBERS_EVERY);
        if is_due {
            self.logged = Some((reasons.clone(), now));
        }
        self.is_held |= is_new;
        is_due
    }
}
