//! The few things asked of Linux that more than one part needs.

pub mod account;
pub mod clock;
pub mod command;
pub mod display;
pub mod files;
pub mod groups;
pub mod panics;
pub mod service;
pub mod shutdown;
pub mod signals;
pub mod task;
pub mod timed_files;

pub use self::command::CommandLine;

pub fn hostname() -> String {
    crate::base::text::one_line(&rustix::system::uname().nodename().to_string_lossy())
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}
