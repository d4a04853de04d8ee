//! Which mounts a block device has.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{major, minor};

use crate::sys::mounts::{Mount, MountTable};

/// The mounts of the file system on the device with this `MAJOR:MINOR`.
pub fn mounts_of(number: Option<String>, table: &MountTable) -> impl Iterator<Item = &Mount> {
    let btrfs_members = number.as_deref().and_then(btrfs_members).unwrap_or_default();
    table.all().filter(move |mount| {
        // A btrfs or bcachefs has a number of its own. Its source names one or all of its devices.
        let is_named = |source: &str| {
            let source = Some(Path::new(source)).filter(|source| source.starts_with("/dev"));
            source
                .and_then(number_of)
                .is_some_and(|it| Some(&it) == number.as_ref() || btrfs_members.contains(&it))
        };
        Some(&mount.device) == number.as_ref()
            || !mount.has_block_device() && mount.source.to_string_lossy().split(':').any(is_named)
    })
}

pub fn number_of(device: &Path) -> Option<String> {
    let number = device.metadata().ok()?.rdev();
    Some(format!("{}:{}", major(number), minor(number)))
}

/// The numbers of all devices of the mounted btrfs that has this one.
fn btrfs_members(number: &str) -> Option<Vec<String>> {
    let members = |file_system: PathBuf| {
        let devices = fs::read_dir(file_system.join("devices")).ok()?.flatten();
        let numbers = devices.flat_map(|device| fs::read_to_string(device.path().join("dev")));
        Some(numbers.map(|number| number.trim().to_owned()).collect::<Vec<_>>())
    };
    let mut all = fs::read_dir("/sys/fs/btrfs").ok()?.flatten().filter_map(|it| members(it.path()));
    all.find(|members| members.iter().any(|member| member == number))
}
