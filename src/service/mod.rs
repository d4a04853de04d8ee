//! The timer's service as other commands see it: its manager, the files that it uses, and requests
//! that run something in its environment.

pub mod channels;
pub mod checks;
pub mod logind;
pub mod mismatch;
mod record;
pub mod request;
pub mod state_owner;
pub mod systemd;
pub mod test_alert;
pub mod timer;
pub mod timer_paths;
pub mod unit_file;
pub mod units;
