//! Free space and inodes, as this user can have them.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytesize::ByteSize;

use super::attempt::{Attempt, Finding};
use super::kind::{Kind, Probe, ReadProbe};
use crate::keys::{Key, Section, Takes, values};
use crate::verdict::{Reading, Verdict};

pub const KIND: Kind = Kind { key: DISK, options: &[&[MIN_FREE]], read };

const DISK: Key = Key::new("disk", Takes::Path, "Watch the free space of this path's disk");
const MIN_FREE: Key =
    Key::new("min_free", Takes::Text("LIMIT"), "A share or a size, such as 10GB").by_default("5%");

const DOWN_UNDER_SHARE_OF_LIMIT: f64 = 0.2;

#[derive(Debug)]
struct Disk {
    path: PathBuf,
    min_free: MinFree,
}

#[derive(Clone, Copy, Debug)]
enum MinFree {
    Percent(f64),
    Bytes(u64),
}

fn read(section: &mut Section<'_>, home: &Path) -> ReadProbe {
    Ok(Box::new(Disk {
        path: section.require(&DISK, |item| values::path(item, home))?,
        min_free: section.take(&MIN_FREE, min_free)?.unwrap_or(MinFree::Percent(5.0)),
    }))
}

fn min_free(item: &toml_edit::Item) -> Result<MinFree, String> {
    let text = item.as_str().unwrap_or_default().trim();
    let limit = match text.strip_suffix('%') {
        Some(number) => number
            .trim()
            .parse()
            .ok()
            .filter(|share| (0.0..=100.0).contains(share))
            .map(MinFree::Percent),
        None if text.ends_with(char::is_alphabetic) => {
            text.parse().ok().map(|size: ByteSize| MinFree::Bytes(size.0))
        }
        None => None,
    };
    limit.ok_or_else(|| "must be a share such as \"5%\" or a size such as \"10GB\"".to_owned())
}

impl Probe for Disk {
    fn look(&self, _: &Attempt) -> anyhow::Result<Finding> {
        Ok(judge(&self.path, self.min_free)?.into())
    }
}

fn judge(path: &Path, min_free: MinFree) -> anyhow::Result<Reading> {
    let shown = path.display();
    let disk = rustix::fs::statvfs(path).with_context(|| format!("cannot look at {shown}"))?;
    ensure!(disk.f_blocks > 0, "the file system of {shown} reports no size");
    // Some file systems have no fixed number of inodes, and report none at all.
    if disk.f_files > 0 && disk.f_favail == 0 {
        return Ok(Reading::new(Verdict::Down, format!("{shown} is out of inodes")));
    }
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    // As df does, leave root's reserve out of the whole.
    let usable_blocks = disk.f_blocks.saturating_sub(disk.f_bfree) + disk.f_bavail;
    let percent = 100.0 * disk.f_bavail as f64 / usable_blocks.max(1) as f64;
    let (have, want, limit) = match min_free {
        MinFree::Percent(limit) => (percent, limit, format!("{limit}%")),
        MinFree::Bytes(limit) => (free as f64, limit as f64, size(limit)),
    };
    let room = format!("{shown} has {} free ({percent:.1}%)", size(free));
    Ok(if have >= want {
        Reading::new(Verdict::Ok, room)
    } else {
        let verdict =
            if have < want * DOWN_UNDER_SHARE_OF_LIMIT { Verdict::Down } else { Verdict::Degraded };
        Reading::new(verdict, format!("{room}, under the limit of {limit}"))
    })
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}
