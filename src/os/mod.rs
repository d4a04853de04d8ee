//! The few things asked of Linux that more than one part needs.

pub mod account;
pub mod clock;
pub mod command;
mod command_line;
pub mod display;
pub mod files;
pub mod panics;
pub mod service;
pub mod shutdown;
pub mod task;
pub mod timed_files;

pub use command_line::CommandLine;

pub fn hostname() -> String {
    crate::text::one_line(&rustix::system::uname().nodename().to_string_lossy())
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// From now on a write past `ulimit -f` is an error, like one to a full disk, and does not kill us.
/// It sets a handler, which no child inherits. So call it only after a job has started: the job
/// must inherit SIGXFSZ as ignored if our caller ignores it.
pub fn survive_file_size_limit() {
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
}
