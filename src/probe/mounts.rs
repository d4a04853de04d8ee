//! What is mounted, and what fstab says should be.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Context;

use crate::os::files;
use crate::text;

pub struct MountTable {
    pub made: Instant,
    mounts: Vec<Mount>,
    pub fstab: Vec<FstabEntry>,
}

#[derive(Clone, Debug, Default)]
pub struct Mount {
    id: String,
    parent: String,
    /// `MAJOR:MINOR`. It is the same for every mount of one file system, until the next boot.
    pub device: String,
    /// False for a bind mount of one folder, and for a subvolume.
    pub is_whole: bool,
    pub point: PathBuf,
    pub fs_type: String,
    /// The mount's own, and those of its file system.
    pub options: Vec<String>,
}

#[derive(Debug)]
pub struct FstabEntry {
    pub point: PathBuf,
    /// Whether a boot would fail without it.
    pub is_required: bool,
}

impl MountTable {
    pub fn read() -> anyhow::Result<Self> {
        let made = Instant::now();
        let mountinfo = fs_err::read("/proc/self/mountinfo").context("cannot list the mounts")?;
        let fstab = files::if_present(fs_err::read("/etc/fstab"))?.unwrap_or_default();
        Ok(Self { made, ..Self::parse(&mountinfo, &fstab) })
    }

    /// From bytes, because a mount point need not be UTF-8. The procfs crate refuses the whole
    /// table for one such, and leaves the escapes in.
    pub fn parse(mountinfo: &[u8], fstab: &[u8]) -> Self {
        let is_newline = |&byte: &u8| byte == b'\n';
        Self {
            made: Instant::now(),
            mounts: mountinfo.split(is_newline).filter_map(Mount::parse).collect(),
            fstab: fstab.split(is_newline).filter_map(FstabEntry::parse).collect(),
        }
    }

    /// The mount on which a path with no links in it lies. It goes from parent to child as the
    /// kernel does, because a later mount can hide a deeper one.
    pub fn holder_of(&self, path: &Path) -> Option<&Mount> {
        let above: Vec<&Mount> =
            self.mounts.iter().filter(|mount| path.starts_with(&mount.point)).collect();
        let is_child = |mount: &Mount, of: &Mount| mount.parent == of.id && mount.id != of.id;
        let first = |is_next: &dyn Fn(&Mount) -> bool| {
            let next = above.iter().copied().filter(|mount| is_next(mount));
            next.min_by_key(|mount| mount.point.as_os_str().len())
        };
        let top = first(&|mount| !above.iter().any(|other| is_child(mount, other)));
        std::iter::successors(top, |parent| first(&|mount| is_child(mount, parent))).last()
    }

    /// The file system that is seen at this mount point. A waiting automount is none.
    pub fn at(&self, point: &Path) -> Option<&Mount> {
        self.holder_of(point).filter(|mount| mount.point == point && !mount.is_automount())
    }

    pub fn all(&self) -> &[Mount] {
        &self.mounts
    }

    pub fn is_hidden(&self, mount: &Mount) -> bool {
        self.holder_of(&mount.point).is_none_or(|holder| holder.id != mount.id)
    }

    pub fn in_fstab(&self, point: &Path) -> Option<&FstabEntry> {
        self.fstab.iter().find(|entry| entry.point == point)
    }
}

impl Mount {
    fn parse(line: &[u8]) -> Option<Self> {
        let fields: Vec<&[u8]> = line.split(|&byte| byte == b' ').collect();
        let [id, parent, device, root, point, own, .., fs_type, _source, shared] = fields[..]
        else {
            return None;
        };
        Some(Self {
            id: text::decode(id),
            parent: text::decode(parent),
            device: text::decode(device),
            is_whole: root == b"/",
            point: unescaped(point),
            fs_type: text::decode(fs_type),
            options: [options_in(own), options_in(shared)].concat(),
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

    pub fn has_block_device(&self) -> bool {
        !self.device.starts_with("0:")
    }
}

impl FstabEntry {
    fn parse(line: &[u8]) -> Option<Self> {
        const OPTIONAL: [&str; 4] = ["noauto", "nofail", "bg", "x-systemd.automount"];
        let mut fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
        let (source, point, fs_type) = (fields.next()?, fields.next()?, fields.next());
        let options = options_in(fields.next().unwrap_or_default());
        let is_mount = point.starts_with(b"/") && !matches!(fs_type, Some(b"swap" | b"ignore"));
        (is_mount && !text::decode(source).starts_with('#')).then(|| Self {
            point: unescaped(point).components().collect(),
            is_required: !options.iter().any(|option| OPTIONAL.contains(&option.as_str())),
        })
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
