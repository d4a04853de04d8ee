//! Where files wait on their way into and out of the slot, and what they are called there.

use std::path::{Path, PathBuf};

use crate::moment::Moment;
use crate::os::files;

/// Beside the slot, because a rename cannot leave its file system.
pub(super) fn staging_dir(slot: &Path) -> PathBuf {
    files::hidden_sibling(slot, ".trackt-health")
}

/// `seconds_unique_digest…`, with a digest for each content that we know it may have.
pub(super) fn staged_name<'a>(
    now: Moment,
    unique: &str,
    known: impl IntoIterator<Item = &'a [u8]>,
) -> String {
    let fields = [now.unix_seconds().to_string(), unique.to_owned()];
    fields.into_iter().chain(known.into_iter().map(files::digest)).collect::<Vec<_>>().join("_")
}
