//! What signals do to this process. While a job runs, `job/run/signals.rs` takes them all instead.

use std::ffi::c_int;
use std::sync::{Arc, Once};
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::base::debug::OrLog;

/// Has SIGTERM, SIGHUP or Ctrl-C call `end`, which must end the process. Only the first call counts.
pub fn on_termination(end: impl FnOnce() + Send + 'static) {
    static HANDLER: Once = Once::new();
    // If this fails, those signals still kill us, only without `end`.
    HANDLER.call_once(|| drop(start_handler(end)));
}

fn start_handler(end: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new::<[c_int; 0], c_int>([])?;
    let handle = signals.handle();
    // The thread comes first: a signal that is caught with no thread to act on it would be lost.
    thread::Builder::new().spawn(move || signals.forever().next().map(|_| end()))?;
    [SIGHUP, SIGINT, SIGTERM].into_iter().try_for_each(|signal| handle.add_signal(signal))
}

/// From now on a write past `ulimit -f` is an error, like one to a full disk, and does not kill us.
/// Never call it before a job has started: if our caller ignores SIGXFSZ, the job must inherit that.
pub fn survive_file_size_limit() {
    survive(SIGXFSZ);
}

/// Gives `signal` a handler that does nothing. Unlike ignoring it, no child inherits that.
pub fn survive(signal: c_int) {
    signal_hook::flag::register(signal, Arc::default()).or_log("catch a signal");
}
