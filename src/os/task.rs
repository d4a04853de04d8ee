//! Work on a thread that can be left behind, since a call that is stuck cannot be ended.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

pub struct Task<T>(Receiver<T>);

impl<T: Send + 'static> Task<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, answer) = mpsc::channel();
        let _ = thread::Builder::new().spawn(move || drop(sender.send(work())));
        Self(answer)
    }

    /// `None` if it is late, or could not start, or panicked.
    pub fn wait(self, patience: Duration) -> Option<T> {
        self.0.recv_timeout(patience).ok()
    }
}
