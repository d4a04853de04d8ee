//! The timer's service as other commands see it: its manager, and requests that run
//! something in its environment.

pub mod channels;
pub mod checks;
pub mod dry_run;
pub mod request;
pub mod test_alert;
pub mod timer;
pub mod units;
pub mod unload;
