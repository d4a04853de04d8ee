//! A panic in one check or one channel must not end the run. zbus panics if it can start no thread.

use std::panic::{self, AssertUnwindSafe};

/// The error is the panic's message.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
    })
}
