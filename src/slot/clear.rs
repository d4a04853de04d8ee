//! `attention clear`. A run never touches an item that someone has edited, so a person must ask.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::contents::{Slot, read};
use super::swap::Swap;
use super::{Settings, kept, orphan, plan};
use crate::journal::Event;
use crate::moment::Moment;
use crate::os::timed_files;
use crate::state::folder::Folder;
use crate::state::{Displaced, SlotClaim, State};

pub enum Cleared {
    WasFree,
    /// The event is there if the item's outage goes on.
    Done(Option<Event>),
}

/// Our item in the slot, edited or not.
struct Item {
    /// `None` if there was no file before it, or our record of it is lost.
    displaced: Option<Displaced>,
}

/// Copies our item to the attention log, and puts back what it displaced. Call it while holding the
/// state's lock.
pub fn clear(
    state: &mut State,
    folder: &Folder,
    settings: &Settings,
    now: Moment,
) -> anyhow::Result<Cleared> {
    let (file, claim) = place(folder, settings)?;
    let slot = read(&file)?;
    let Slot::Occupied { holds, .. } = &slot else { return Ok(Cleared::WasFree) };
    let Some(Item { displaced }) = our_item(&slot, &file, claim.as_ref(), folder, settings)? else {
        bail!(
            "{} holds {holds}, which is not ours or has been edited past recognition, so it \
             stays. To free the file yourself, empty it or set its status to INFO",
            file.display()
        );
    };
    kept::log_cleared(&file, slot.bytes().unwrap_or_default(), folder, settings, now)?;
    if let Some(claim) = claim.as_ref().filter(|claim| claim.displaced != displaced) {
        kept::log_displaced(claim, folder, settings)?;
    }
    let new = displaced.as_ref().map(|it| (it.content.as_slice(), it.mode));
    let swap = folder.retrying(|| Ok(Swap::prepare(&file, slot.bytes(), new, now)?))?;
    swap.make(folder)?.then_some(()).context("someone has just written to it, so it stays")?;
    claim.iter().try_for_each(|claim| claim.retire(folder))?;
    // The next step, if there is one, is left to the timer.
    Ok(Cleared::Done(plan::plan(state, None, &Slot::Free(None), &file, now).1))
}

/// Whether [`clear`] would take what is in the slot.
pub fn can_clear(folder: &Folder, settings: &Settings) -> bool {
    let found = place(folder, settings)
        .and_then(|(file, claim)| our_item(&read(&file)?, &file, claim.as_ref(), folder, settings));
    matches!(found, Ok(Some(_)))
}

fn place(folder: &Folder, settings: &Settings) -> anyhow::Result<(PathBuf, Option<SlotClaim>)> {
    Ok(match SlotClaim::read(folder)?.good() {
        Some(claim) => (claim.file.clone(), Some(claim)),
        None => (timed_files::follow_links(&settings.file)?, None),
    })
}

/// One line in common is not enough here: another's item may quote it, and another host's item has
/// some of the same lines.
fn our_item(
    slot: &Slot,
    file: &Path,
    claim: Option<&SlotClaim>,
    folder: &Folder,
    settings: &Settings,
) -> anyhow::Result<Option<Item>> {
    let Slot::Occupied { bytes: Some(bytes), .. } = slot else { return Ok(None) };
    let text = crate::text::decode(bytes);
    let is_its_item = |claim: &&SlotClaim| {
        let marks = plan::marks_of(&claim.item);
        let found = marks.iter().filter(|mark| text.contains(*mark)).count();
        claim.file == file && (slot.is_ours(claim) || 2 * found > marks.len())
    };
    let former = SlotClaim::former(folder)?;
    Ok(match claim.into_iter().chain(&former).find(is_its_item) {
        Some(claim) => Some(Item { displaced: claim.displaced.clone() }),
        None => orphan::has_every_line(&text, settings, folder).then_some(Item { displaced: None }),
    })
}
