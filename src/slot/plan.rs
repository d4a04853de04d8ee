//! What to do about the attention file, one step at a time. Each step is chosen from what is on
//! disk now, so the same rules finish whatever a crash or another writer interrupted.

use super::escalation;
use crate::journal::Event;
use crate::moment::{DAY, Moment};
use crate::state::{ItemStatus, Mute, SlotClaim, State};

/// Shorter lines, such as a title or a status, could be anyone's.
const SHORTEST_MARK: usize = 24;
const MOST_MARKS: usize = 16;

pub enum Slot {
    /// `None` if there is no file.
    Free(Option<Vec<u8>>),
    /// `bytes` is `None` for what we do not read, such as a FIFO.
    Occupied { bytes: Option<Vec<u8>>, holds: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Rest,
    /// Save what is there and write our item.
    Take,
    Rewrite,
    /// Put back what our item displaced.
    Restore,
    /// Our item is not there: log what it displaced, and drop the claim.
    Surrender,
}

impl Slot {
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Free(bytes) | Self::Occupied { bytes, .. } => bytes.as_deref(),
        }
    }

    /// Whether it holds `text`, white space aside.
    pub fn says(&self, text: &str) -> bool {
        fn solid(bytes: &[u8]) -> impl Iterator<Item = &u8> {
            bytes
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(bytes)
                .iter()
                .filter(|byte| !byte.is_ascii_whitespace())
        }
        self.bytes().is_some_and(|bytes| solid(bytes).eq(solid(text.as_bytes())))
    }

    pub fn is_ours(&self, claim: &SlotClaim) -> bool {
        self.says(&claim.item) || claim.earlier_item.as_ref().is_some_and(|item| self.says(item))
    }

    pub fn is_edited_item(&self, marks: &[String]) -> bool {
        let Self::Occupied { bytes: Some(bytes), .. } = self else { return false };
        marks.iter().any(|mark| memchr::memmem::find(bytes, mark.as_bytes()).is_some())
    }
}

/// Updates what the state knows of the slot, and chooses the next step. `moved` means that the
/// slot is no longer the file that we wrote.
pub fn plan(
    state: &mut State,
    claim: Option<&SlotClaim>,
    slot: &Slot,
    moved: bool,
    now: Moment,
) -> (Step, Option<Event>) {
    if let Some(claim) = claim {
        state.item_marks = marks_of(&claim.item);
        if slot.is_ours(claim) {
            return (keep_current(state, claim, slot, moved), None);
        }
    }
    let edited = slot.is_edited_item(&state.item_marks);
    if !edited {
        state.item_marks.clear();
    }
    let cleared = notice_loss(state, slot, edited, now);
    if claim.is_some() {
        return (Step::Surrender, cleared);
    }
    let (step, suppressed) = try_to_take(state, slot, now);
    (step, cleared.or(suppressed))
}

/// For an `attention_owned` that we cannot read: what holds the slot counts as our item, edited.
pub fn adopt_unknown_item(state: &mut State, slot: &Slot) {
    let Slot::Occupied { bytes: Some(bytes), .. } = slot else { return };
    state.item_marks = marks_of(&crate::text::decode(bytes));
    if let Some(escalation) = &mut state.escalation {
        escalation.standing = ItemStatus::Edited;
        escalation.shown = Some(escalation.checks.clone());
    }
}

fn keep_current(state: &mut State, claim: &SlotClaim, slot: &Slot, moved: bool) -> Step {
    let Some(escalation) = &mut state.escalation else { return Step::Restore };
    if moved {
        escalation.standing = ItemStatus::Waiting;
        return Step::Restore;
    }
    escalation.standing = ItemStatus::Ours;
    if !slot.says(&claim.item) || !escalation::says_the_same(&claim.checks, &escalation.checks) {
        return Step::Rewrite;
    }
    escalation.shown = Some(claim.checks.clone());
    Step::Rest
}

/// The slot does not hold our item. Works out whether someone took it away.
fn notice_loss(state: &mut State, slot: &Slot, edited: bool, now: Moment) -> Option<Event> {
    let escalation = state.escalation.as_mut().filter(|escalation| {
        matches!(escalation.standing, ItemStatus::Ours | ItemStatus::Edited)
    })?;
    escalation.standing = match slot {
        Slot::Free(_) => ItemStatus::Cleared(now),
        Slot::Occupied { .. } if edited => ItemStatus::Edited,
        Slot::Occupied { .. } => ItemStatus::Waiting,
    };
    matches!(slot, Slot::Free(_)).then_some(Event::Cleared)
}

fn try_to_take(state: &mut State, slot: &Slot, now: Moment) -> (Step, Option<Event>) {
    let mut escalated = state.escalation.iter().flat_map(|escalation| escalation.checks.keys());
    let snoozed = escalated.all(|name| Mute::of(state, name, now).delays_item());
    let Some(escalation) = &mut state.escalation else { return (Step::Rest, None) };
    let wants_slot = match escalation.standing {
        ItemStatus::Waiting | ItemStatus::Ours => true,
        ItemStatus::Edited => escalation::has_worsened(escalation),
        ItemStatus::Cleared(at) => escalation::has_worsened(escalation) || now.apart(at) >= DAY,
    };
    if snoozed || !wants_slot {
        return (Step::Rest, None);
    }
    escalation.standing = ItemStatus::Waiting;
    match slot {
        Slot::Free(_) => (Step::Take, None),
        Slot::Occupied { holds, .. } => {
            let first_time = !std::mem::replace(&mut escalation.suppression_logged, true);
            (Step::Rest, first_time.then(|| Event::Suppressed { holds: holds.clone() }))
        }
    }
}

fn marks_of(item: &str) -> Vec<String> {
    let telling = item.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_MARK);
    let marks: Vec<String> = telling.take(MOST_MARKS).map(str::to_owned).collect();
    if marks.is_empty() { vec![item.trim().to_owned()] } else { marks }
}
