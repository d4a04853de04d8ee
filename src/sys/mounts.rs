//! What is mounted, and what fstab says should be.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;

use super::{CONTAINER_MARKS, files};
use crate::base::text;

pub struct MountTable {
    pub made: Instant,
    /// By mount point. A mount that a later one hides is left out.
    visible: HashMap<PathBuf, Mount>,
    pub fstab: Fstab,
    pub is_in_container: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Mount {
    id: String,
    parent: String,
    /// `MAJOR:MINOR`. It is the same for every mount of one file system, until the next boot.
    pub device: String,
    /// Such as a device's path, or a ZFS dataset.
    pub source: PathBuf,
    /// False for a bind mount of one folder, and for a subvolume.
    pub is_whole: bool,
    pub point: PathBuf,
    pub fs_type: String,
    /// The mount's own, and those of its file system.
    options: Vec<String>,
    /// False if no mount of its file system can write. A mount may be read-only by itself.
    pub has_writable_file_system: bool,
}

impl MountTable {
    pub fn read() -> anyhow::Result<Self> {
        let made = Instant::now();
        let mountinfo = fs_err::read("/proc/self/mountinfo").context("cannot list the mounts")?;
        let fstab = files::if_present(fs_err::read("/etc/fstab"))?.unwrap_or_default();
        let is_in_container = CONTAINER_MARKS.iter().any(|mark| Path::new(mark).exists());
        Ok(Self { made, ..Self::parse(&mountinfo, &fstab, is_in_container) })
    }

    /// From bytes, because a mount point need not be UTF-8. The procfs crate refuses the whole
    /// table for one such, and leaves the escapes in.
    pub fn parse(mountinfo: &[u8], fstab: &[u8], is_in_container: bool) -> Self {
        let mounts = mountinfo.split(|&byte| byte == b'\n').filter_map(Mount::parse);
        let fstab = parse_fstab(fstab, is_in_container);
        let mut table =
            Self { made: Instant::now(), visible: HashMap::new(), fstab, is_in_container };
        table.add_visible(mounts.collect());
        table
    }

    /// It goes from parent to child as the kernel does, because a later mount can hide a deeper one.
    fn add_visible(&mut self, mounts: Vec<Mount>) {
        let ids: HashSet<&str> = mounts.iter().map(|mount| mount.id.as_str()).collect();
        let mut by_place = HashMap::new();
        for mount in &mounts {
            let parent =
                Some(mount.parent.as_str()).filter(|id| *id != mount.id && ids.contains(id));
            by_place.entry((parent, mount.point.as_path())).or_insert(mount);
        }
        let mut points: Vec<&Path> = mounts.iter().map(|mount| mount.point.as_path()).collect();
        points.sort_by_key(|point| point.as_os_str().len());
        let mut ids_at: HashMap<&Path, &str> = HashMap::new();
        for point in points {
            let mut under = point.ancestors().find_map(|above| ids_at.get(above).copied());
            while let Some(mount) = by_place.remove(&(under, point)) {
                under = Some(&mount.id);
                ids_at.insert(point, &mount.id);
                self.visible.insert(point.to_owned(), mount.clone());
            }
        }
    }

    /// The mount on which a path with no links in it lies.
    pub fn holder_of(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().find_map(|point| self.visible.get(point))
    }

    /// The file system that is seen at this mount point. A waiting automount is none.
    pub fn at(&self, point: &Path) -> Option<&Mount> {
        self.visible.get(point).filter(|mount| !mount.is_automount())
    }

    /// Inside a chroot, the root is there without being a mount.
    pub fn is_mounted(&self, point: &Path) -> bool {
        point == Path::new("/") || self.at(point).is_some()
    }

    /// In no order.
    pub fn all(&self) -> impl Iterator<Item = &Mount> {
        self.visible.values()
    }
}

impl Mount {
    fn parse(line: &[u8]) -> Option<Self> {
        let fields: Vec<&[u8]> = line.split(|&byte| byte == b' ').collect();
        let [id, parent, device, root, point, own, .., fs_type, source, shared] = fields[..] else {
            return None;
        };
        Some(Self {
            id: text::decode(id),
            parent: text::decode(parent),
            device: text::decode(device),
            source: unescaped(source),
            is_whole: root == b"/",
            point: unescaped(point),
            fs_type: text::decode(fs_type),
            options: [options_in(own), options_in(shared)].concat(),
            has_writable_file_system: !options_in(shared).contains(&"ro".to_owned()),
        })
    }

    pub fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|option| option == name)
    }

    pub fn is_automount(&self) -> bool {
        self.fs_type == "autofs"
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.fs_type.as_str(), "tmpfs" | "ramfs")
    }

    /// Not `fuseblk`, which is a disk like any other.
    pub fn is_fuse(&self) -> bool {
        self.fs_type.split('.').next() == Some("fuse")
    }

    pub fn has_block_device(&self) -> bool {
        !self.device.starts_with("0:")
    }
}

fn options_in(field: &[u8]) -> Vec<String> {
    text::decode(field).split(',').map(str::to_owned).collect()
}

/// Both files write a space as `\040`.
fn unescaped(mut field: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = field {
        let digits = rest.get(..3).filter(|_| *first == b'\\');
        let escaped = digits.and_then(|digits| u8::from_str_radix(&text::decode(digits), 8).ok());
        bytes.push(escaped.unwrap_or(*first));
        field = if escaped.is_some() { &rest[3..] } else { rest };
    }
    OsString::from_vec(bytes).into()
}

const DEVICE_SOURCES: [&str; 5] = ["/dev/", "UUID=", "LABEL=", "PARTUUID=", "PARTLABEL="];

/// By mount point.
pub type Fstab = BTreeMap<PathBuf, FstabEntry>;

#[derive(Clone, Copy, Debug)]
pub struct FstabEntry {
    pub need: Need,
    pub is_read_only: bool,
    /// It shows a folder of another mount, and cannot write unless that one can.
    pub is_bind: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// A boot would fail without it.
    Required,
    /// It is mounted at boot, or with some unit, if it is there.
    Optional,
    /// It is mounted by hand, or at its first use.
    OnDemand,
}

/// A container's fstab may be that of its image. systemd leaves out the devices there, and so do we.
fn parse_fstab(bytes: &[u8], is_in_container: bool) -> Fstab {
    let entry = |line: &[u8]| {
        let mut fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
        let (source, point, fs_type) =
            (text::decode(fields.next()?), fields.next()?, fields.next());
        let is_mount = point.starts_with(b"/") && !matches!(fs_type, Some(b"swap" | b"ignore"));
        let is_foreign = is_in_container && DEVICE_SOURCES.iter().any(|it| source.starts_with(it));
        let entry = FstabEntry::with(&options_in(fields.next().unwrap_or_default()));
        (is_mount && !is_foreign && !source.starts_with('#'))
            .then(|| (unescaped(point).components().collect(), entry))
    };
    bytes.split(|&byte| byte == b'\n').filter_map(entry).collect()
}

/// The targets that every boot reaches.
const BOOT_TARGETS: [&str; 6] = [
    "local-fs.target",
    "remote-fs.target",
    "sysinit.target",
    "basic.target",
    "multi-user.target",
    "default.target",
];

impl FstabEntry {
    /// It reads the options as systemd's fstab generator does.
    fn with(options: &[String]) -> Self {
        let has = |names: [&str; 2]| options.iter().any(|option| names.contains(&option.as_str()));
        // Of an option and its opposite, the last one counts.
        let is_set = |name: &str, opposite: &str| {
            let last = options.iter().rfind(|option| *option == name || *option == opposite);
            last.is_some_and(|option| option == name)
        };
        let units_after = |key: &str| -> Vec<&str> {
            options.iter().filter_map(|option| option.strip_prefix(key)).collect()
        };
        // Either of these takes the place of the boot's own need for the mount.
        let required_by = units_after("x-systemd.required-by=");
        let wanted_by = units_after("x-systemd.wanted-by=");
        let is_left_to_units = !required_by.is_empty() || !wanted_by.is_empty();

        let need = if has(["x-systemd.automount", "comment=systemd.automount"]) {
            Need::OnDemand
        } else if required_by.iter().any(|unit| BOOT_TARGETS.contains(unit)) {
            Need::Required
        } else if is_set("noauto", "auto") {
            Need::OnDemand
        } else if is_left_to_units || is_set("nofail", "fail") || is_set("bg", "fg") {
            Need::Optional
        } else {
            Need::Required
        };
        Self { need, is_read_only: is_set("ro", "rw"), is_bind: has(["bind", "rbind"]) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_required_only_where_systemd_requires_it() {
        for (options, need) in [
            ("defaults", Need::Required),
            ("noauto,auto", Need::Required),
            ("auto,noauto", Need::OnDemand),
            ("noauto,defaults", Need::OnDemand),
            ("nofail", Need::Optional),
            ("nofail,fail", Need::Required),
            ("bg", Need::Optional),
            ("bg,fg", Need::Required),
            ("x-systemd.automount", Need::OnDemand),
            ("comment=systemd.automount", Need::OnDemand),
            ("x-systemd.automount,x-systemd.required-by=local-fs.target", Need::OnDemand),
            ("x-systemd.wanted-by=backup.service", Need::Optional),
            ("x-systemd.wanted-by=local-fs.target", Need::Optional),
            ("x-systemd.required-by=backup.service", Need::Optional),
            ("noauto,x-systemd.required-by=backup.service", Need::OnDemand),
            ("x-systemd.required-by=multi-user.target", Need::Required),
            ("noauto,nofail,x-systemd.required-by=local-fs.target", Need::Required),
            ("x-systemd.requires=network.target", Need::Required),
        ] {
            assert_eq!(FstabEntry::with(&options_in(options.as_bytes())).need, need, "{options}");
        }
    }
}
