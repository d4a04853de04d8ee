//! Notices a crash loop: a daemon that is alive at each run, but never the same process.

use serde::{Deserialize, Serialize};

use super::ProcessId;
use crate::alert::clock::Clock;
use crate::base::moment::Moment;

/// This many new processes in a row are a loop.
const LOOP: u32 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turnover {
    process: ProcessId,
    /// How many runs in a row have found a new process, and when the last of them was.
    new_in_a_row: Option<(u32, Moment)>,
}

impl Turnover {
    /// `earlier` must be of this boot.
    pub fn after(earlier: Option<&Self>, process: ProcessId, clock: &Clock) -> Self {
        let now = clock.now();
        let count = earlier.filter(|earlier| earlier.process != process).and_then(|earlier| {
            match earlier.new_in_a_row {
                // A check with a long `every` may see a new process at each run of a healthy daemon.
                Some((count, at)) => (now.apart(at) <= clock.stale_after()).then_some(count + 1),
                None => clock.gap_since().is_none().then_some(1),
            }
        });
        Self { process, new_in_a_row: count.map(|count| (count.min(LOOP), now)) }
    }

    pub fn is_loop(&self) -> bool {
        self.new_in_a_row.is_some_and(|(count, _)| count >= LOOP)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::alert::state::State;
    use crate::base::moment::MINUTE;
    use crate::sys::clock::HostTime;

    /// For each run, its minute and its pid. An `L` is a run that finds a loop.
    fn loops(runs: &[(u32, i32)]) -> String {
        let (mut last_run, mut turnover) = (Default::default(), None);
        let run = |&(minute, pid): &(u32, i32)| {
            let wall = Moment::default().plus(minute * MINUTE);
            let host = HostTime { wall, ..HostTime::default() };
            let clock = Clock::new(host, &last_run, &State::default(), 20 * MINUTE);
            last_run = clock.last_run();
            let after = Turnover::after(turnover.as_ref(), ProcessId(pid, 0), &clock);
            if turnover.insert(after).is_loop() { 'L' } else { '.' }
        };
        runs.iter().map(run).collect()
    }

    #[test]
    fn a_loop_is_three_new_processes_in_runs_that_are_close_together() {
        assert_eq!(loops(&[(0, 1), (5, 2), (10, 3), (15, 4), (20, 5), (25, 5)]), "...LL.");
        assert_eq!(loops(&[(0, 1), (5, 2), (10, 3), (15, 3), (20, 4), (25, 5)]), "......");
        assert_eq!(loops(&[(0, 1), (60, 2), (65, 3), (70, 4), (75, 5)]), "....L");
        assert_eq!(loops(&[(0, 1), (5, 2), (10, 3), (70, 4), (75, 5)]), ".....");
    }
}
