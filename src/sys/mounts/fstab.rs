//! What /etc/fstab says should be mounted.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{options_in, unescaped};
use crate::base::text;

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
    /// It is mounted at boot if it is there.
    Optional,
    /// It is mounted by hand, or at its first use.
    OnDemand,
}

/// A container's fstab may be that of its image. systemd leaves out the devices there, and so do we.
pub(super) fn parse(bytes: &[u8], is_in_container: bool) -> Fstab {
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

impl FstabEntry {
    fn with(options: &[String]) -> Self {
        let has = |names: [&str; 2]| options.iter().any(|option| names.contains(&option.as_str()));
        let need = if has(["noauto", "x-systemd.automount"]) {
            Need::OnDemand
        } else if has(["nofail", "bg"]) {
            Need::Optional
        } else {
            Need::Required
        };
        let access = options.iter().rfind(|option| ["ro", "rw"].contains(&option.as_str()));
        Self {
            need,
            is_read_only: access.is_some_and(|it| it == "ro"),
            is_bind: has(["bind", "rbind"]),
        }
    }
}
