//! Files that we moved out of the slot. A writer that had one open can still write to it, so each
//! is kept until a later run finds it unchanged. Its name lists the contents that we know of.

use std::path::Path;
use std::time::Duration;

use super::staging::{staged_name, staging_dir};
use super::{SLOT_LIMIT, Settings};
use crate::journal;
use crate::moment::Moment;
use crate::os::files;
use crate::state::SlotClaim;
use crate::state::folder::{DISPLACED, Folder};
use crate::text;

/// For runs that follow each other closely. Under the timer, a file stays a whole interval.
const SHORTEST_STAY: Duration = Duration::from_secs(10);

/// Logs what others wrote to a kept file, and deletes those that have stayed as they were.
pub(super) fn sweep(
    slot: &Path,
    folder: &Folder,
    settings: &Settings,
    now: Moment,
) -> anyhow::Result<()> {
    for place in [staging_dir(slot), folder.file(DISPLACED)] {
        let Ok(entries) = fs_err::read_dir(&place) else { continue };
        for entry in entries.collect::<Result<Vec<_>, _>>()? {
            inspect(&entry.path(), folder, settings, now)?;
        }
        let _ = fs_err::remove_dir(&place);
    }
    Ok(())
}

fn inspect(file: &Path, folder: &Folder, settings: &Settings, now: Moment) -> anyhow::Result<()> {
    let file_name = files::name_of(file);
    let fields: Vec<&str> = file_name.split('_').collect();
    let ([seconds, unique, known @ ..], None) = (&fields[..], file.extension()) else {
        return Ok(());
    };
    let Ok(seconds) = seconds.parse() else { return Ok(()) };
    let kept_at = Moment::default().plus(Duration::from_secs(seconds));
    let heading = format!(
        "## {kept_at}: written to {} while trackt-health was replacing it",
        files::name_of(&settings.file)
    );

    let Ok(bytes) = files::read(file, SLOT_LIMIT) else {
        let for_good = file.with_extension("kept");
        let pointer = format!("It cannot be copied here. It is kept as {}", for_good.display());
        log(&heading, pointer.as_bytes(), folder, settings)?;
        return Ok(fs_err::rename(file, for_good)?);
    };
    let Some(bytes) = bytes else { return Ok(()) };
    if !known.contains(&files::digest(&bytes).as_str()) {
        log(&heading, &bytes, folder, settings)?;
        fs_err::rename(file, file.with_file_name(staged_name(now, unique, [bytes.as_slice()])))?;
    } else if now.apart(kept_at) > SHORTEST_STAY {
        fs_err::remove_file(file)?;
    }
    Ok(())
}

/// Puts what our item displaced in the attention log.
pub(super) fn log_displaced(
    claim: &SlotClaim,
    folder: &Folder,
    settings: &Settings,
) -> anyhow::Result<()> {
    let heading = format!(
        "## {}: displaced from {} by trackt-health",
        claim.since,
        files::name_of(&claim.file)
    );
    claim
        .displaced
        .iter()
        .try_for_each(|displaced| log(&heading, displaced.content.as_slice(), folder, settings))
}

/// The entry is the same each time, so a second try after a crash does not double it.
fn log(heading: &str, content: &[u8], folder: &Folder, settings: &Settings) -> anyhow::Result<()> {
    if content.trim_ascii().is_empty() {
        return Ok(());
    }
    let fence = text::fence_for(content, 3);
    let newline = if content.ends_with(b"\n") { "" } else { "\n" };
    let entry = [
        format!("{heading}\n\n{fence}\n").as_bytes(),
        content,
        format!("{newline}{fence}\n\n").as_bytes(),
    ]
    .concat();
    folder.retrying(|| Ok(journal::append_missing(&settings.log, 0, &[&entry])?))
}
