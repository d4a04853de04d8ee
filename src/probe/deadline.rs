//! When a check must have answered, and what it reads as if it has not.

use std::time::{Duration, Instant};

use crate::base::moment::{exact_span, span};
use crate::base::verdict::Reading;

#[derive(Clone, Copy)]
pub enum Deadline {
    Own { at: Instant, timeout: Duration },
    WholeRun { at: Instant, limit: Duration },
}

impl Deadline {
    pub fn at(self) -> Instant {
        match self {
            Self::Own { at, .. } | Self::WholeRun { at, .. } => at,
        }
    }

    pub fn missed(self) -> Reading {
        let reading = Reading::unparseable(match self {
            Self::Own { timeout, .. } => {
                format!("timed out after {}", exact_span(timeout))
            }
            Self::WholeRun { limit, .. } => {
                format!("timed out: not finished at the run's limit of {}", span(limit))
            }
        });
        Reading { timed_out: true, ..reading }
    }
}
