//! `disk = "*"`: every local file system that holds data, once each.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use glob::Pattern;
use serde::{Deserialize, Serialize};

use super::facts::{Fault, fault_of, room_at};
use super::judge::{Facts, Judge};
use super::one::not_mounted;
use crate::os::task::{NoResult, Task};
use crate::probe::attempt::{Attempt, Finding};
use crate::probe::kind::Probe;
use crate::probe::limit::Limit;
use crate::probe::many;
use crate::probe::mounts::{Mount, MountTable};
use crate::state::Remembered;
use crate::verdict::Reading;

/// Always full, and never written.
const IMAGES: [&str; 6] = ["squashfs", "erofs", "iso9660", "udf", "cramfs", "romfs"];
/// Local, though the mount table shows no block device for them.
const WITHOUT_DEVICE: [&str; 5] = ["btrfs", "zfs", "bcachefs", "ubifs", "jffs2"];

#[derive(Debug)]
pub struct AllDisks {
    pub min_free: Limit,
    pub ignore: Vec<Pattern>,
}

#[derive(Default, Serialize, Deserialize)]
struct AllDisksMemo {
    /// Mount points.
    writable: BTreeSet<String>,
}

impl Remembered for AllDisksMemo {
    const TAG: &str = "disks";
}

pub struct FileSystem<'a> {
    /// The one of its mounts that stands for it.
    pub mount: &'a Mount,
    /// Through every one of them.
    pub is_read_only: bool,
}

impl Probe for AllDisks {
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let judge = Judge { min_free: self.min_free, forget: attempt.forget_command() };
        let table = attempt.context.mounts(attempt.ready)?;
        let earlier: AllDisksMemo = attempt.memo().unwrap_or_default();
        // Leave time to report the others, if one hangs.
        let now = Instant::now();
        let until = now + attempt.deadline.at().saturating_duration_since(now) * 3 / 4;

        let mut disks = local_file_systems(&table);
        disks.retain(|disk| !self.ignores(&disk.mount.point));
        let rooms: Vec<_> =
            disks.iter().map(|disk| Asked::of(&disk.mount.point, room_at)).collect();
        let mut readings = self.missing(&table, until);
        // A stick that comes back read-only is a new one, but a disk in fstab is not.
        let mut writable = earlier.writable.clone();
        writable.retain(|point| table.in_fstab(Path::new(point)).is_some());
        for (disk, room) in disks.iter().zip(rooms) {
            let name = disk.mount.point.display().to_string();
            let was_writable = earlier.writable.contains(&name);
            if was_writable || !disk.is_read_only {
                writable.insert(name.clone());
            }
            let mut room = room.answer(until);
            room.iter_mut().for_each(|room| room.is_read_only = disk.is_read_only);
            let facts =
                Facts { path: &disk.mount.point, room, fault: fault_of(disk.mount), was_writable };
            if matters(&facts, &table) {
                readings.push((name, judge.reading(&facts)));
            }
        }
        anyhow::ensure!(!readings.is_empty(), "there is no local file system to watch");

        let (bad, good): (Vec<_>, _) = readings.into_iter().partition(|it| it.1.verdict.is_bad());
        let good = good.into_iter().map(|(_, reading)| reading.reasons.to_string());
        Finding::remembering(many::sum_up(bad, attempt, good), &AllDisksMemo { writable })
    }
}

impl AllDisks {
    fn ignores(&self, point: &Path) -> bool {
        let name = point.display().to_string();
        let matches = |it: &Pattern| it.matches(&name) || Path::new(it.as_str()) == point;
        self.ignore.iter().any(matches)
    }

    /// The mounts that fstab requires and that are not there.
    fn missing(&self, table: &MountTable, until: Instant) -> Vec<(String, Reading)> {
        let is_mounted = |point: &Path| point == Path::new("/") || table.at(point).is_some();
        let required = table.fstab.iter().filter(|entry| entry.is_required);
        // fstab may name a mount point through a link.
        let unseen: Vec<(&PathBuf, _)> = required
            .map(|entry| &entry.point)
            .filter(|point| !self.ignores(point) && !is_mounted(point))
            .map(|point| (point, Asked::of(point, Path::canonicalize)))
            .collect();
        let still_unseen = |(point, real): (&PathBuf, Asked<PathBuf>)| {
            let is_there = real.answer(until).is_ok_and(|real| is_mounted(&real));
            (!is_there).then(|| (point.display().to_string(), not_mounted(point)))
        };
        unseen.into_iter().filter_map(still_unseen).collect()
    }
}

/// In the order of their mount points.
pub fn local_file_systems(table: &MountTable) -> Vec<FileSystem<'_>> {
    let holds_data = |mount: &Mount| match mount.fs_type.as_str() {
        image if IMAGES.contains(&image) => false,
        _ if mount.is_in_memory() => table.in_fstab(&mount.point).is_some(),
        "overlay" => mount.point == Path::new("/"),
        other => mount.has_block_device() || WITHOUT_DEVICE.contains(&other),
    };
    let mut by_device: BTreeMap<&str, Vec<&Mount>> = BTreeMap::new();
    for mount in table.all().iter().filter(|mount| holds_data(mount) && !table.is_hidden(mount)) {
        by_device.entry(&mount.device).or_default().push(mount);
    }
    let plainest = |mount: &&Mount| {
        (mount.point != Path::new("/"), !mount.is_whole, mount.point.as_os_str().len())
    };
    let mut disks = Vec::new();
    for mounts in by_device.into_values() {
        let is_read_only = mounts.iter().all(|mount| mount.has_option("ro"));
        let mount = mounts.into_iter().min_by_key(plainest);
        disks.extend(mount.map(|mount| FileSystem { mount, is_read_only }));
    }
    disks.sort_by_key(|disk| &disk.mount.point);
    disks
}

/// False for a stick that was pulled, for another user's mount, and for a disk that cannot fill.
pub fn matters(facts: &Facts<'_>, table: &MountTable) -> bool {
    let is_required = table.in_fstab(facts.path).is_some_and(|entry| entry.is_required);
    match (facts.fault, &facts.room) {
        (Some(Fault::DeviceGone), _) => is_required || facts.path == Path::new("/"),
        (Some(_), _) => true,
        (None, Ok(room)) => facts.was_writable || !room.is_read_only,
        (None, Err(error)) => {
            !matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound)
        }
    }
}

/// A question to a file system, on a thread of its own, which is left behind if it hangs.
struct Asked<T>(Task<io::Result<T>>);

impl<T: Send + 'static> Asked<T> {
    fn of(path: &Path, question: fn(&Path) -> io::Result<T>) -> Self {
        let path = path.to_owned();
        Self(Task::start(move || question(&path)))
    }

    fn answer(self, until: Instant) -> io::Result<T> {
        match self.0.wait(until.saturating_duration_since(Instant::now())) {
            Ok(answer) => answer,
            Err(NoResult::TimedOut) => Err(io::Error::new(io::ErrorKind::TimedOut, "it hangs")),
            Err(cause) => Err(io::Error::other(cause)),
        }
    }
}
