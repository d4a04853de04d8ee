//! `disk = PATH`: the file system that was meant, never another that happens to hold the path.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::facts::{fault_of, room_at};
use super::judge::{Facts, Judge};
use crate::probe::attempt::{Attempt, Finding};
use crate::probe::kind::Probe;
use crate::probe::limit::Limit;
use crate::probe::mounts::{Mount, MountTable};
use crate::state::Remembered;
use crate::verdict::{Reading, Verdict};

#[derive(Debug)]
pub struct OneDisk {
    pub path: PathBuf,
    pub min_free: Limit,
}

/// The mount point is the identity. Device numbers change from boot to boot, and backup disks take
/// turns at one place.
#[derive(Debug, Serialize, Deserialize)]
pub struct DiskMemo {
    pub path: String,
    pub mount_point: String,
    pub in_memory: bool,
    pub was_writable: bool,
}

impl Remembered for DiskMemo {
    const TAG: &str = "disk";
}

impl Probe for OneDisk {
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let judge = Judge { min_free: self.min_free, forget: attempt.forget_command() };
        let room = room_at(&self.path);
        let real_path = resolved(&self.path);
        let mut table = attempt.context.mounts(attempt.ready)?;
        if table.holder_of(&real_path).is_some_and(Mount::is_automount) {
            // Our look has just set it off.
            table = attempt.context.mounts(Instant::now())?;
        }
        let path = self.path.display().to_string();
        let earlier = attempt.memo().filter(|memo: &DiskMemo| memo.path == path);
        if let Some(reading) = misplaced(&judge, &table, &real_path, earlier.as_ref()) {
            return Ok(reading.into());
        }

        let holder = table.holder_of(&real_path);
        let mount_point = holder.map_or(Path::new("/"), |it| &it.point).display().to_string();
        let was_writable =
            earlier.is_some_and(|it| it.was_writable && it.mount_point == mount_point);
        let memo = room.as_ref().ok().map(|room| DiskMemo {
            path,
            mount_point,
            in_memory: holder.is_some_and(Mount::is_in_memory),
            was_writable: was_writable || !room.is_read_only,
        });
        let fault = holder.and_then(fault_of);
        let reading = judge.reading(&Facts { path: &self.path, room, fault, was_writable });
        match memo {
            Some(memo) => Finding::remembering(reading, &memo),
            None => Ok(reading.into()),
        }
    }
}

/// With its links followed as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let through = |ancestor: &Path| {
        Some(ancestor.canonicalize().ok()?.join(path.strip_prefix(ancestor).ok()?))
    };
    path.ancestors().find_map(through).unwrap_or(path.to_owned()).components().collect()
}

/// A reading if the path is not on the file system that was meant.
pub fn misplaced(
    judge: &Judge,
    table: &MountTable,
    path: &Path,
    earlier: Option<&DiskMemo>,
) -> Option<Reading> {
    // Inside a chroot, the root is no mount.
    let holder = table.holder_of(path);
    let holder_point = holder.map_or(Path::new("/"), |mount| &mount.point);
    let is_missing = |point: &Path| {
        let is_superseded = holder_point != point && holder_point.starts_with(point);
        point != Path::new("/") && table.at(point).is_none() && !is_superseded
    };
    let mut listed = table.fstab.iter().map(|entry| &entry.point);
    if let Some(point) = listed.find(|point| path.starts_with(point) && is_missing(point)) {
        return Some(not_mounted(point));
    }

    let earlier = earlier?;
    let (shown, point) = (&earlier.path, &earlier.mount_point);
    // The memo holds text, and a mount point need not be that.
    let is_same_point = holder_point.display().to_string() == *point;
    let now = match holder {
        Some(mount) if is_same_point && mount.is_in_memory() && !earlier.in_memory => {
            "only a file system in memory is mounted there now"
        }
        Some(mount) if is_same_point && !mount.is_automount() => return None,
        _ if is_missing(Path::new(point)) => "that is not mounted now",
        _ => return None,
    };
    Some(judge.changed(format!("{shown} was on the mount {point} earlier, and {now}")))
}

pub fn not_mounted(point: &Path) -> Reading {
    let reason = format!("{} is not mounted, though /etc/fstab lists it", point.display());
    Reading::new(Verdict::Down, reason)
}
