//! A ZFS pool's own free space. A dataset's size leaves out what snapshots, volumes and other
//! datasets take, so it can look empty in a pool that is full.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, bail};

use super::facts::Room;
use super::judge::Judge;
use crate::base::text;
use crate::base::verdict::Reading;
use crate::sys::command::{self, PastLimit, Termination};
use crate::sys::files;
use crate::sys::mounts::{Mount, MountTable};

/// A name and a reading for each pool of these mounts. A container may not ask its host's pools.
pub fn readings<'a>(
    mounts: impl Iterator<Item = &'a Mount>,
    table: &MountTable,
    judge: &Judge,
    until: Instant,
) -> Vec<(String, Reading)> {
    let datasets = mounts.filter(|mount| mount.fs_type == "zfs" && !table.is_in_container);
    let pools: BTreeSet<&str> =
        datasets.filter_map(|mount| mount.source.to_str()?.split(['/', '@']).next()).collect();
    if pools.is_empty() {
        return Vec::new();
    }
    let list = list_pools(until);
    let reading = |pool| {
        let name = format!("the pool {pool}");
        let reading = match &list {
            Ok(list) => judge_pool(list, pool, judge),
            Err(error) => Reading::unparseable(format!("cannot look at {name}: {error:#}")),
        };
        (name, reading)
    };
    pools.into_iter().map(reading).collect()
}

fn list_pools(until: Instant) -> anyhow::Result<String> {
    // A user's shell may have no sbin on its PATH.
    let mut zpool = Command::new(files::find_on_path("zpool").unwrap_or("/sbin/zpool".into()));
    zpool.args(["list", "-Hp"]).stdin(Stdio::null());
    let finished =
        command::run(&mut zpool, until, PastLimit::Stop).context("zpool could not start")?;
    match finished.ending {
        Termination::Exited(status) if status.success() => Ok(text::decode(&finished.stdout.head)),
        Termination::Exited(_) => bail!("`zpool list` failed: {}", finished.stderr.complaint()),
        Termination::TimedOut | Termination::Flooded => bail!("`zpool list` hangs"),
    }
}

/// Each line of the list starts with a name, a size, what is allocated and what is free.
pub fn judge_pool(list: &str, pool: &str, judge: &Judge) -> Reading {
    let room = list.lines().find_map(|line| {
        let mut fields = line.strip_prefix(pool)?.strip_prefix('\t')?.split('\t');
        let (usable, free) = (fields.next()?.parse().ok()?, fields.nth(1)?.parse().ok()?);
        Some(Room { free, usable, has_size: true, ..Room::default() })
    });
    match room {
        Some(room) => judge.of_room(&format!("the pool {pool}"), &room),
        None => Reading::unparseable(format!("`zpool list` gives no size for the pool {pool}")),
    }
}
