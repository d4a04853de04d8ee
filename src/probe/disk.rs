//! Free space and inodes, as this user can have them.

use std::path::Path;

use anyhow::{Context, ensure};

use crate::config::MinFree;
use crate::verdict::{Reading, Verdict};

const DOWN_UNDER_SHARE_OF_LIMIT: f64 = 0.2;

pub fn look(path: &Path, min_free: MinFree) -> anyhow::Result<Reading> {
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

/// bytesize would do this with a logarithm, and loading libm costs every run 0.3 MB.
fn size(bytes: u64) -> String {
    let thousands = (bytes.max(1).ilog10() / 3).min(4);
    let unit = ["B", "kB", "MB", "GB", "TB"][thousands as usize];
    format!("{:.1} {unit}", bytes as f64 / 1000_u64.pow(thousands) as f64)
}
