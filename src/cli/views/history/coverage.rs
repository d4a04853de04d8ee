//! The period that is asked about, and which parts of it had runs. All checks share the gaps, so
//! they are summed once.

use std::ops::Range;
use std::time::Duration;

use crate::base::moment::Moment;
use crate::store::logs::{Change, Entry};

pub const STRIP_CELLS: u32 = 48;

/// The period, and its gaps: the stretches with no runs, as offsets from its start.
pub(super) struct Coverage {
    period: Range<Moment>,
    gaps: Vec<Gap>,
}

struct Gap {
    span: Range<Duration>,
    /// The length of all gaps before this one.
    earlier: Duration,
}

impl Coverage {
    /// The times of `entries` must never go back.
    pub fn new(period: Range<Moment>, entries: &[Entry]) -> Self {
        let mut coverage = Self { period, gaps: Vec::new() };
        let mut earlier = Duration::ZERO;
        for entry in entries {
            let Change::Gap { since } = entry.change else { continue };
            let span = coverage.offset(since)..coverage.offset(entry.at);
            let length = span.end - span.start;
            coverage.gaps.push(Gap { span, earlier });
            earlier += length;
        }
        coverage
    }

    /// A time outside the period counts as its nearer end.
    pub fn offset(&self, at: Moment) -> Duration {
        at.min(self.period.end).since(self.period.start)
    }

    /// Where a part of the strip starts.
    pub fn edge(&self, cell: u32) -> Duration {
        self.offset(self.period.end) * cell / STRIP_CELLS
    }

    pub fn observed(&self, span: Range<Duration>) -> Duration {
        if span.is_empty() {
            return Duration::ZERO;
        }
        self.observed_before(span.end) - self.observed_before(span.start)
    }

    fn observed_before(&self, end: Duration) -> Duration {
        let begun = &self.gaps[..self.gaps.partition_point(|gap| gap.span.start < end)];
        let missed = begun.last().map(|gap| gap.earlier + gap.span.end.min(end) - gap.span.start);
        end - missed.unwrap_or_default()
    }
}
