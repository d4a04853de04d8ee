//! The kinds of check. They only look: nothing that is watched is ever signalled or started.

mod certificate;
pub mod command;
pub mod common;
mod context;
mod contract;
mod disk;
mod heartbeat;
mod http;
pub mod job;
mod log;
pub mod memory;
pub mod nothing;
mod online;
pub mod peer;
mod pidfile;
mod process;
mod tcp;
mod unit;

pub use self::context::Context;
pub use self::contract::{
    Answer, AnyProbe, Attempt, Deadline, Draft, Finding, IfExcused, Kind, Late, Pace, Source,
};
pub use self::online::Online;

/// Every probe. The config, the flags of `add`, the man page and the completions come from this.
#[rustfmt::skip]
pub const KINDS: &[Kind] = &[
    command::KIND,
    disk::KIND,
    memory::KIND,
    pidfile::KIND,
    process::KIND,
    heartbeat::KIND,
    job::KIND,
    unit::KIND,
    log::OF_FILE,
    log::OF_JOURNAL,
    http::KIND,
    tcp::KIND,
    certificate::KIND,
    peer::KIND,
    online::KIND,
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_one_name_can_share_a_flag() {
        let keys: Vec<_> = KINDS.iter().flat_map(Kind::keys).collect();
        for key in &keys {
            let first = keys.iter().find(|other| other.name == key.name).unwrap();
            assert_eq!((key.takes, key.flag_alias), (first.takes, first.flag_alias), "{key:?}");
        }
    }
}
