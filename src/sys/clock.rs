//! The wall clock, and the kernel's clocks that it cannot move.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};

use crate::base::moment::{HostTime, Moment, Zone};

pub fn host_time() -> HostTime {
    let awake = awake();
    let slept = read(ClockId::Boottime).saturating_sub(awake);
    HostTime { wall: now(), awake, slept, zone: Zone::HOST }
}

pub fn now() -> Moment {
    SystemTime::now().into()
}

/// Time since boot, not counting suspension.
pub fn awake() -> Duration {
    read(ClockId::Monotonic)
}

/// When the machine booted, by the clock that stamps files. A clock step moves it.
pub fn booted() -> Moment {
    (UNIX_EPOCH + read(ClockId::Realtime).saturating_sub(read(ClockId::Boottime))).into()
}

pub fn boot_id() -> anyhow::Result<String> {
    Ok(fs_err::read_to_string("/proc/sys/kernel/random/boot_id")?.trim().to_owned())
}

fn read(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
