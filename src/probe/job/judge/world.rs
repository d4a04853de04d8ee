//! Plays a job's life under a fake clock, with a timer run every five minutes.

use std::time::Duration;

use time::UtcOffset;

use super::*;
use crate::alert::clock::Clock;
use crate::alert::state::State;
use crate::base::moment::{DAY, MINUTE, Moment, Zone};
use crate::base::time_window::Windows;
use crate::probe::job::wrapper::Wrapper;
use crate::store::LastRun;
use crate::sys::clock::HostTime;

const INTERVAL: Duration = MINUTE.saturating_mul(5);
const STALE_AFTER: Duration = MINUTE.saturating_mul(20);

pub struct World {
    pub limits: Limits,
    pub pause: Windows,
    time: HostTime,
    boot: String,
    record: JobRecord,
    seen: Seen,
    last_run: LastRun,
    /// What the last timer run found, as `VERDICT: reasons.`
    found: String,
}

impl World {
    /// It starts on Monday 2026-08-03 at 08:00 UTC.
    pub fn new(limits: &Limits) -> Self {
        let wall = Moment::try_from("2026-08-03T08:00:00Z".to_owned()).unwrap();
        Self {
            limits: limits.clone(),
            time: HostTime { wall, zone: Zone(|_| UtcOffset::UTC), ..HostTime::default() },
            pause: Windows::default(),
            boot: String::new(),
            record: JobRecord::new(wall),
            seen: Seen::default(),
            last_run: LastRun::default(),
            found: String::new(),
        }
    }

    /// Gives what the timer finds after these events, which are parted by spaces.
    ///
    /// | Event | Meaning |
    /// |---|---|
    /// | `a` | run a starts |
    /// | `a+`, `a-`, `a!`, `a/` | it succeeds, fails, is killed, or exits 0 on a signal |
    /// | `R+`, `R-`, `R~` | a capital letter reports OK, DOWN or DEGRADED |
    /// | `3h` | that time passes |
    /// | `gap:3h`, `sleep:3h` | it passes with no timer run; `sleep` also as a known suspension |
    /// | `skip:3h` | it passes with timer runs that do not judge the job |
    /// | `back:3h` | the clock is set back |
    /// | `boot` | the host restarts at once |
    pub fn after(&mut self, events: &str) -> &str {
        self.run_timer(true);
        for event in events.split_whitespace() {
            let (how, length) = event.split_once(':').unwrap_or(("", event));
            match humantime::parse_duration(length) {
                Ok(length) => self.pass(how, length),
                Err(_) if event == "boot" => {
                    self.record.end_abandoned(|_| true);
                    self.boot.push('b');
                    self.time.awake = Duration::ZERO;
                }
                Err(_) => self.act(event),
            }
        }
        self.run_timer(true);
        &self.found
    }

    fn pass(&mut self, how: &str, length: Duration) {
        let end = self.time.wall.plus(length);
        match how {
            "back" => self.time.wall = self.time.wall.minus(length),
            "gap" => self.time.wall = end,
            "sleep" => (self.time.wall, self.time.slept) = (end, self.time.slept + length),
            _ => {
                self.run_timer(how != "skip");
                while self.time.wall < end {
                    let left = end.since(self.time.wall);
                    // Fewer runs make a long wait quicker to play.
                    let step = left.min(if length >= DAY { STALE_AFTER } else { INTERVAL });
                    (self.time.wall, self.time.awake) =
                        (self.time.wall.plus(step), self.time.awake + step);
                    self.run_timer(how != "skip");
                }
            }
        }
    }

    fn act(&mut self, event: &str) {
        let ((run, what), record, now) = (event.split_at(1), &mut self.record, self.time.wall);
        let pid = run.as_bytes()[0].into();
        let wrapper = Wrapper { pid, boot: self.boot.clone(), ..Wrapper::default() };
        let started = record.running.iter().find(|it| it.wrapper == wrapper);
        let started = started.map_or(now, |run| run.started);
        let verdict = match what {
            "-" => Verdict::Down,
            "~" => Verdict::Degraded,
            _ => Verdict::Ok,
        };
        let outcome = Outcome::new(Reading::new(verdict, run), started, now);
        match what {
            _ if run.contains(char::is_uppercase) => record.report(outcome, &self.boot),
            "" => record.start(wrapper, self.time),
            "!" => record.end_abandoned(|other| *other == wrapper),
            "/" => record.end(&wrapper, outcome, None),
            _ => record.end(&wrapper, outcome, Some(now.since(started))),
        }
    }

    fn run_timer(&mut self, judges_the_job: bool) {
        let clock = Clock::new(self.time, &self.last_run, &State::default(), STALE_AFTER);
        self.last_run = clock.last_run();
        if !judges_the_job {
            return;
        }
        let (record, limits) = (&self.record, &self.limits);
        let present = &Present {
            clock,
            boot: &self.boot,
            awake: self.time.awake,
            pause: &self.pause,
            was_bad: self.found.starts_with('D'),
        };
        self.seen.follow(record, limits, present);
        self.found = match judge(&Facts { name: "j", record, limits, seen: &self.seen, present }) {
            Judgement::Read(reading) => format!("{}: {}.", reading.verdict, reading.reasons),
            Judgement::Overdue(reading) => format!("overdue: {}.", reading.reasons),
            Judgement::Awaited(reason) => format!("awaited: {reason}."),
        };
    }
}
