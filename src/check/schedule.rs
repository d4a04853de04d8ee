//! Starts each check as soon as its gates allow, and waits for none past its time.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::observation::{Observation, Observations};
use crate::config::{Check, Config};
use crate::moment::{MINUTE, Moment};
use crate::os::clock;
use crate::os::command::{self};
use crate::probe::{Attempt, Context, Deadline, Finding};
use crate::state::{LastRun, Sample, State};
use crate::verdict::{Reading, Reasons};

const RUN_LIMIT: Duration = Duration::from_secs(270);
/// A wall clock that gains this much between two runs was stepped, or its machine was paused.
const CLOCK_JUMP: Duration = MINUTE.saturating_mul(15);

pub struct Scheduler<'a> {
    pub config: &'a Config,
    pub state: &'a State,
    pub last_run: &'a LastRun,
    pub now: Moment,
}

struct Running {
    started: Instant,
    deadline: Deadline,
    /// A command ends itself at the deadline. A probe stuck in the kernel can only be left.
    abandon_at: Instant,
}

/// For each check, the last time that it really ran. `started` is when this run began, so that a
/// slow check does not put off its own next turn.
pub fn samples(
    config: &Config,
    observations: &Observations,
    earlier: &LastRun,
    started: Moment,
) -> BTreeMap<String, Sample> {
    let sample = |check: &Check| match observations.get(&check.name)? {
        Observation::Read { reading, took, .. } => {
            let reasons =
                if reading.verdict.is_bad() { Reasons::default() } else { reading.reasons.clone() };
            Some(Sample {
                at: started,
                took_ms: took.as_millis() as u64,
                definition: check.source.definition(),
                reasons,
                value: reading.value,
            })
        }
        Observation::NotDue | Observation::Skipped { .. } => {
            earlier.checks.get(&check.name).cloned()
        }
    };
    config.checks.iter().filter_map(|check| Some((check.name.clone(), sample(check)?))).collect()
}

/// Runs every check now, whatever its `every`, as on a host with no past.
pub fn observe_afresh(config: &Config) -> Observations {
    observe(&Scheduler {
        config,
        state: &State::default(),
        last_run: &LastRun::default(),
        now: clock::now(),
    })
}

pub fn observe(scheduler: &Scheduler<'_>) -> Observations {
    observe_within(scheduler, RUN_LIMIT)
}

fn observe_within(scheduler: &Scheduler<'_>, limit: Duration) -> Observations {
    let whole_run = Deadline::WholeRun { at: Instant::now() + limit, limit };
    let mut context = Context::new(&scheduler.config.home);
    context.clock_jumped = scheduler.clock_jumped();
    let context = Arc::new(context);
    let (sender, results) = mpsc::channel();
    let mut waiting: Vec<&Check> = scheduler.config.checks.iter().collect();
    let mut running: BTreeMap<String, Running> = BTreeMap::new();
    let mut observations = Observations::new();
    loop {
        let ready = Instant::now();
        while let Some(index) = waiting
            .iter()
            .position(|check| check.after.iter().all(|gate| observations.contains_key(gate)))
        {
            let check = waiting.remove(index);
            match scheduler
                .reason_not_to_run(check, &observations)
                .map_or_else(|| scheduler.start(check, &context, ready, whole_run, &sender), Err)
            {
                Ok(started) => drop(running.insert(check.name.clone(), started)),
                Err(observation) => drop(observations.insert(check.name.clone(), *observation)),
            }
        }
        let Some((first, next)) = running.iter().min_by_key(|(_, running)| running.abandon_at)
        else {
            return observations;
        };
        command::end_commands_on_signal();
        let (name, observation) = results
            .recv_timeout(next.abandon_at.saturating_duration_since(Instant::now()))
            .unwrap_or_else(|_| {
                (
                    first.clone(),
                    Observation::Read {
                        reading: next.deadline.missed(),
                        memo: None,
                        took: next.started.elapsed(),
                    },
                )
            });
        if running.remove(&name).is_some() {
            observations.insert(name, observation);
        }
    }
}

impl Scheduler<'_> {
    fn reason_not_to_run(
        &self,
        check: &Check,
        observations: &Observations,
    ) -> Option<Box<Observation>> {
        let passes = |gate: &String| match observations.get(gate) {
            Some(Observation::Read { reading, .. }) => !reading.verdict.is_bad(),
            Some(Observation::NotDue) => {
                self.state.checks.get(gate).is_some_and(|record| !record.latest().is_bad())
            }
            Some(Observation::Skipped { .. }) | None => false,
        };
        let behind: Vec<String> =
            check.after.iter().filter(|gate| !passes(gate)).cloned().collect();
        if !behind.is_empty() {
            return Some(Box::new(Observation::Skipped { behind }));
        }
        let every = check.every?;
        // One that was given up on for being skipped has no verdict of its own left to stand.
        self.state.checks.get(&check.name).filter(|record| !record.skipped_too_long(self.now))?;
        let last = self.last_run.checks.get(&check.name)?;
        let recent = last.at <= self.now
            && self.now.since(last.at) < every
            && last.definition == check.source.definition();
        recent.then(|| Box::new(Observation::NotDue))
    }

    fn start(
        &self,
        check: &Check,
        context: &Arc<Context>,
        ready: Instant,
        whole_run: Deadline,
        results: &Sender<(String, Observation)>,
    ) -> Result<Running, Box<Observation>> {
        let started = Instant::now();
        if started >= whole_run.at() {
            return Err(Box::new(whole_run.missed().into()));
        }
        let own = Deadline::Own { at: started + check.timeout, timeout: check.timeout };
        let deadline = std::cmp::min_by_key(own, whole_run, |deadline| deadline.at());
        let record = self.state.checks.get(&check.name).cloned();
        let attempt =
            Attempt { name: check.name.clone(), context: context.clone(), record, ready, deadline };
        let (name, source, results) = (check.name.clone(), check.source.clone(), results.clone());
        let work = move || {
            let Finding { reading, memo } = source.look(&attempt);
            let _ =
                results.send((name, Observation::Read { reading, memo, took: started.elapsed() }));
        };
        thread::Builder::new().spawn(work).map_err(|error| {
            Box::new(Reading::unparseable(format!("could not start: {error}")).into())
        })?;
        Ok(Running {
            started,
            deadline,
            abandon_at: deadline.at() + check.source.probe.time_to_end(),
        })
    }

    fn clock_jumped(&self) -> bool {
        let awake = clock::awake().saturating_sub(Duration::from_secs(self.last_run.awake_seconds));
        self.last_run.run.is_some_and(|last| self.now.since(last.at) > awake + CLOCK_JUMP)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse;
    use crate::environment::Environment;
    use crate::verdict::Verdict;

    #[test]
    fn at_the_runs_limit_what_is_known_is_kept_and_the_rest_is_unparseable() {
        let text = "checks.quick = { command = 'true', format = 'exit' }\n\
                    checks.slow = { command = 'sleep 600', timeout = '10m' }\n";
        let config = parse(text, &Environment::new(None).unwrap()).unwrap();
        let scheduler = Scheduler {
            config: &config,
            state: &State::default(),
            last_run: &LastRun::default(),
            now: clock::now(),
        };
        let observations = observe_within(&scheduler, Duration::from_secs(2));
        let reading = |name: &str| observations[name].clone().into_reading().unwrap();
        assert_eq!(reading("quick").verdict, Verdict::Ok);
        assert_eq!(
            reading("slow"),
            Reading::unparseable("timed out: not finished at the run's limit of 2s")
        );
    }
}
