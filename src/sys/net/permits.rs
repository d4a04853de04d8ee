//! A bound on how many threads may do something at once.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

pub struct Permits {
    taken: Mutex<u64>,
    freed: Condvar,
}

/// It is given back when it is dropped.
pub struct Permit(&'static Permits);

impl Permits {
    pub const fn new() -> Self {
        Self { taken: Mutex::new(0), freed: Condvar::new() }
    }

    /// Waits until fewer than `most` are taken. `None` at the deadline.
    pub fn take(&'static self, most: u64, deadline: Instant) -> Option<Permit> {
        let taken = self.taken.lock().ok()?;
        let (mut taken, _) =
            self.freed.wait_timeout_while(taken, super::left(deadline), |it| *it >= most).ok()?;
        (*taken < most).then(|| {
            *taken += 1;
            Permit(self)
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        *self.0.taken.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        self.0.freed.notify_one();
    }
}
