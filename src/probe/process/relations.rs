//! Reads from /proc how the matching processes are related.

use std::collections::BTreeSet;

use procfs::process::{Process, Stat};

use super::family::Match;
use crate::probe::common::daemon::ProcessId;
use crate::sys::processes::ProcessList;

pub fn among(matches: &[&Stat], all: &ProcessList) -> Vec<Match> {
    let pids: BTreeSet<_> = matches.iter().map(|stat| stat.pid).collect();
    let relate = |stat: &&Stat| {
        let master = all.ancestors(stat).filter(|ancestor| pids.contains(&ancestor.pid)).last();
        let has_other_leader = stat.pgrp != stat.pid && all.stat_of(stat.pgrp).is_some();
        let parents_group = all.stat_of(stat.ppid).map(|parent| parent.pgrp);
        Match {
            id: ProcessId::of(stat),
            master: master.map(ProcessId::of),
            group: stat.pgrp,
            // Group 0 is one whose leader is outside our pid namespace.
            shares_group: stat.pgrp == 0 || has_other_leader || parents_group == Some(stat.pgrp),
            is_in_container: master.is_none() && is_in_container(stat.pid),
        }
    };
    matches.iter().map(relate).collect()
}

/// There it has a second pid. Unlike the link to its namespace, anyone may read that.
fn is_in_container(pid: i32) -> bool {
    let status = Process::new(pid).and_then(|process| process.status());
    status.is_ok_and(|status| status.nspid.is_some_and(|pids| pids.len() > 1))
}
