//! Linux and the network: files, commands, processes, mounts, systemd and HTTP.

pub mod account;
pub mod clock;
pub mod command;
pub mod display;
pub mod environment;
pub mod files;
pub mod groups;
pub mod mounts;
pub mod net;
pub mod panics;
pub mod processes;
pub mod service;
pub mod signals;
pub mod systemd;
pub mod task;
pub mod timed_files;
pub mod users;

pub use self::command::CommandLine;

pub fn hostname() -> String {
    crate::base::text::one_line(&rustix::system::uname().nodename().to_string_lossy())
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}
