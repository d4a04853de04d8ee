//! The attention file: carries out the steps that `plan` chooses.

mod escalation;
pub mod item;
mod kept;
pub mod plan;
mod status;
mod swap;

use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, bail};
use plan::{Slot, Step};
use swap::Swap;

use crate::config::Config;
use crate::journal::{self, Event};
use crate::moment::Moment;
use crate::os::files::{self, MIB, PRIVATE, PUBLIC};
use crate::state::folder::{Folder, SLOT_CLAIM, Saved};
use crate::state::{Bytes, Displaced, OwnFile, SlotClaim, State, Store, Stored, Version};

const SLOT_LIMIT: u64 = MIB;
/// A writer that wins this many races in a row keeps the slot until the next run.
const MOST_STEPS: usize = 8;

pub enum Holder {
    Nobody,
    Us,
    /// What the file holds, in words.
    Other(String),
}

impl Holder {
    pub const WORDS: [&str; 3] = ["nobody", "us", "other"];

    pub fn word(&self) -> &'static str {
        let [nobody, us, other] = Self::WORDS;
        match self {
            Self::Nobody => nobody,
            Self::Us => us,
            Self::Other(_) => other,
        }
    }
}

pub fn holder(folder: &Folder, config: &Config) -> Holder {
    let claim = SlotClaim::read(folder).ok().and_then(Stored::good);
    let slot = look(claim.as_ref().map_or(&config.attention.file, |claim| &claim.file));
    match slot {
        _ if claim.is_some_and(|claim| slot.is_ours(&claim)) => Holder::Us,
        Slot::Free(_) => Holder::Nobody,
        Slot::Occupied { holds, .. } => Holder::Other(holds),
    }
}

/// Whether an edited item of ours blocks the slot right now, with its outage over.
pub fn has_leftover(state: &State, config: &Config) -> bool {
    state.has_leftover_item() && look(&config.attention.file).is_edited_item(&state.item_marks)
}

/// The first step that [`reconcile`] would take. It changes only `state`.
pub fn dry_run(
    state: &mut State,
    folder: &Folder,
    config: &Config,
    now: Moment,
) -> (Step, Vec<Event>) {
    let claim = SlotClaim::read(folder).ok().and_then(Stored::good);
    let resolved = escalation::sync(state, config.attention.enabled, claim.is_some(), now);
    let target = files::follow_links(&config.attention.file);
    let file = claim.as_ref().map_or(&target, |claim| &claim.file);
    let (step, event) = plan::plan(state, claim.as_ref(), &look(file), *file != target, now);
    (step, resolved.into_iter().chain(event).collect())
}

/// Brings the slot in line with the checks, and commits.
pub fn reconcile(store: &mut Store<'_>, config: &Config, now: Moment) {
    let (folder, target) = (store.folder, files::follow_links(&config.attention.file));
    let claim = SlotClaim::read(folder);
    let holds_slot = matches!(claim, Ok(Stored::Good(_)));
    let resolved = escalation::sync(&mut store.state, config.attention.enabled, holds_slot, now);
    journal::record(store, config, resolved, now);

    let stepped = swap::tidy(&target, folder)
        .map_err(Into::into)
        .and_then(|()| take_steps(store, config, &target, claim?, now));
    let swept = kept::sweep(&target, folder, config, now);
    journal::note(store, config, OwnFile::Attention, stepped.and(swept), now);
}

fn take_steps(
    store: &mut Store<'_>,
    config: &Config,
    target: &Path,
    found: Stored<SlotClaim>,
    now: Moment,
) -> anyhow::Result<()> {
    let mut claim = match found {
        Stored::Good(claim) => Some(claim),
        Stored::Missing => None,
        Stored::Newer(version) => bail!(version.explain(&store.folder.file(SLOT_CLAIM))),
        Stored::Damaged { bytes, .. } => set_aside(store, config, &bytes, now).map(|()| None)?,
    };
    for _ in 0..MOST_STEPS {
        if claim.is_none() && store.state.escalation.is_none() && store.state.item_marks.is_empty()
        {
            break;
        }
        // While it may be our item, a file that we cannot read is a fault and not a loss.
        let (file, slot) = match &claim {
            Some(claim) => (claim.file.as_path(), read(&claim.file)?),
            None => (target, look(target)),
        };
        let (step, event) =
            plan::plan(&mut store.state, claim.as_ref(), &slot, file != target, now);
        journal::record(store, config, event, now);
        claim = match (step, claim) {
            (Step::Take | Step::Rewrite, earlier) => {
                Some(write_item(store, config, target, &slot, earlier, now)?)
            }
            (Step::Restore, Some(claim)) => restore(store.folder, claim, &slot, now)?,
            (Step::Surrender, Some(claim)) => {
                surrender(store.folder, config, &claim, &slot).map(|()| None)?
            }
            _ => break,
        };
    }
    Ok(())
}

/// The old script's `attention_owned`, or a damaged one of ours.
fn set_aside(
    store: &mut Store<'_>,
    config: &Config,
    bytes: &[u8],
    now: Moment,
) -> anyhow::Result<()> {
    let aside = store.folder.keep_aside(SLOT_CLAIM, bytes)?;
    let was_ours = !store.state.item_marks.is_empty();
    let fault = was_ours.then(|| {
        Event::Fault(format!("{SLOT_CLAIM} was damaged; it is kept as {}", aside.display()))
    });
    plan::adopt_unknown_item(&mut store.state, &look(&config.attention.file));
    journal::record(store, config, fault, now);
    SlotClaim::forget(store.folder)
}

fn write_item(
    store: &mut Store<'_>,
    config: &Config,
    file: &Path,
    slot: &Slot,
    earlier: Option<SlotClaim>,
    now: Moment,
) -> anyhow::Result<SlotClaim> {
    let (folder, mode) = (store.folder, files::mode_of(file));
    let escalation = store.state.escalation.as_ref().context("nothing is escalated")?;
    let (item, checks) =
        (item::render(&escalation.checks, config, folder), escalation.checks.clone());
    let claim = match earlier {
        Some(earlier) => {
            let earlier_item =
                if slot.says(&earlier.item) { Some(earlier.item) } else { earlier.earlier_item };
            SlotClaim { checks, item, earlier_item, ..earlier }
        }
        None => {
            let displaced = slot.bytes().map(|bytes| Displaced {
                content: Bytes::new(bytes.to_vec()),
                mode: mode.unwrap_or(PUBLIC),
            });
            SlotClaim {
                version: Version,
                file: file.to_owned(),
                since: now,
                checks,
                item,
                earlier_item: None,
                displaced,
            }
        }
    };
    // Readable by whoever could read the file before, and writable so that it can be answered.
    let new = Some((claim.item.as_bytes(), mode.map(|mode| mode | PRIVATE)));
    let swap = folder.retrying(|| Ok(Swap::prepare(file, slot.bytes(), new, now)?))?;
    let saved = claim.save(folder)?;
    if let Saved::Spilled(_) = saved {
        // A reboot would take our only copy.
        kept::log_displaced(&claim, folder, config)?;
    }
    store.note(Ok(saved));
    swap.make(folder)?;
    Ok(claim)
}

/// Returns the claim if another writer got there first.
fn restore(
    folder: &Folder,
    claim: SlotClaim,
    slot: &Slot,
    now: Moment,
) -> anyhow::Result<Option<SlotClaim>> {
    let new = claim
        .displaced
        .as_ref()
        .map(|displaced| (displaced.content.as_slice(), Some(displaced.mode)));
    if folder.retrying(|| Ok(Swap::prepare(&claim.file, slot.bytes(), new, now)?))?.make(folder)? {
        SlotClaim::forget(folder).map(|()| None)
    } else {
        Ok(Some(claim))
    }
}

fn surrender(
    folder: &Folder,
    config: &Config,
    claim: &SlotClaim,
    slot: &Slot,
) -> anyhow::Result<()> {
    let is_in_place =
        claim.displaced.as_ref().map(|displaced| displaced.content.as_slice()) == slot.bytes();
    if !is_in_place {
        kept::log_displaced(claim, folder, config)?;
    }
    SlotClaim::forget(folder)
}

/// Like [`read`], but what cannot be read is held.
fn look(file: &Path) -> Slot {
    read(file).unwrap_or_else(|error| Slot::Occupied {
        bytes: None,
        holds: format!("text that cannot be read ({})", error.kind()),
    })
}

fn read(file: &Path) -> io::Result<Slot> {
    let unread = |holds: &str| Ok(Slot::Occupied { bytes: None, holds: holds.to_owned() });
    match files::read(file, SLOT_LIMIT) {
        Ok(None) => Ok(Slot::Free(None)),
        Ok(Some(bytes)) => Ok(match status::holds(&bytes) {
            None => Slot::Free(Some(bytes)),
            Some(holds) => Slot::Occupied { bytes: Some(bytes), holds },
        }),
        Err(error) if error.kind() == ErrorKind::FileTooLarge => unread("more than 1 MiB"),
        Err(error) if error.kind() == ErrorKind::InvalidInput => {
            unread("something that is not a regular file")
        }
        Err(error) => Err(error),
    }
}
