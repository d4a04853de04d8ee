//! Every process that can be seen.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Context;
use procfs::process::{Process, Stat};

pub struct ProcessList {
    pub made: Instant,
    by_pid: BTreeMap<i32, Listed>,
}

pub struct Listed {
    pub stat: Stat,
    /// Its arguments, each ended by a NUL.
    pub cmdline: Vec<u8>,
}

impl ProcessList {
    pub fn read() -> anyhow::Result<Self> {
        let made = Instant::now();
        // A process that ends while we look is simply not there.
        let listed = |process: Process| {
            let stat = process.stat().ok()?;
            // procfs refuses arguments that are not UTF-8.
            let cmdline = std::fs::read(format!("/proc/{}/cmdline", stat.pid)).unwrap_or_default();
            Some((stat.pid, Listed { stat, cmdline }))
        };
        let all = procfs::process::all_processes().context("cannot list processes")?;
        Ok(Self { made, by_pid: all.flatten().filter_map(listed).collect() })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Listed> {
        self.by_pid.values()
    }

    /// This process, its descendants, and orphans in the process group of one of its commands.
    pub fn belongs_to_this_run(&self, stat: &Stat) -> bool {
        let us = std::process::id().cast_signed();
        let parent = |pid: &i32| self.by_pid.get(pid).map(|process| process.stat.ppid);
        let lineage = std::iter::successors(Some(stat.pid), parent);
        lineage.take(self.by_pid.len()).any(|pid| pid == us) || parent(&stat.pgrp) == Some(us)
    }
}
