//! Starts each check as soon as its gates and the concurrency limit allow, and stops waiting
//! for it at its deadline.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::observation::{Observation, Observations};
use super::queue::Queue;
use super::{concurrency, due};
use crate::config::{Check, Config};
use crate::moment::{MINUTE, Moment};
use crate::os::{clock, command};
use crate::probe::{Attempt, Context, Deadline, Finding};
use crate::state::{LastRun, State};
use crate::verdict::Reading;

const RUN_LIMIT: Duration = Duration::from_secs(270);
/// A wall clock that gains this much between two runs was stepped, or its machine was paused.
const CLOCK_JUMP: Duration = MINUTE.saturating_mul(15);

pub struct Scheduler<'a> {
    pub config: &'a Config,
    pub state: &'a State,
    pub last_run: &'a LastRun,
    pub now: Moment,
}

type Answer = (String, Observation);

struct Started {
    at: Instant,
    deadline: Deadline,
    /// A command ends itself at the deadline. A probe stuck in the kernel can only be left.
    abandon_at: Instant,
}

/// The checks that have yet to answer.
#[derive(Default)]
struct Running {
    by_name: BTreeMap<String, Started>,
    by_time: BTreeSet<(Instant, String)>,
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
    context.state_folder = Some(scheduler.config.state_folder.clone());
    let context = Arc::new(context);
    let (sender, answers) = mpsc::channel();
    let mut queue = Queue::new(&scheduler.config.checks);
    let mut running = Running::default();
    let mut concurrency_limit = concurrency::limit(scheduler.config.checks.len());
    loop {
        while running.count() < concurrency_limit
            && let Some((check, ready)) = queue.ready.pop_front()
        {
            if let Some(observation) = scheduler.without_running(check, &queue, whole_run) {
                queue.record(&check.name, observation);
                continue;
            }
            match scheduler.start(check, &context, ready, whole_run, &sender) {
                Ok(started) => running.add(&check.name, started),
                // No thread could be started, so the real limit is lower than we worked out.
                Err(_) if running.count() > 0 => {
                    concurrency_limit = running.count().div_ceil(2);
                    queue.ready.push_front((check, ready));
                }
                Err(error) => {
                    let reading = Reading::unparseable(format!("could not start: {error}"));
                    queue.record(&check.name, reading.into());
                }
            }
        }
        let Some((name, observation)) = running.next_answer(&answers) else {
            return queue.observations;
        };
        queue.record(&name, observation);
    }
}

impl Running {
    fn count(&self) -> usize {
        self.by_name.len()
    }

    fn add(&mut self, name: &str, started: Started) {
        self.by_time.insert((started.abandon_at, name.to_owned()));
        self.by_name.insert(name.to_owned(), started);
    }

    /// `None` if no check is running.
    fn next_answer(&mut self, answers: &Receiver<Answer>) -> Option<Answer> {
        loop {
            let (abandon_at, first) = self.by_time.first()?;
            command::end_commands_on_signal();
            let left = abandon_at.saturating_duration_since(Instant::now());
            let (name, observation) = answers.recv_timeout(left).unwrap_or_else(|_| {
                let Started { at, deadline, .. } = self.by_name[first];
                let (reading, took) = (deadline.missed(), at.elapsed());
                (first.clone(), Observation::Read { reading, memo: None, took })
            });
            // One that was abandoned may still answer.
            if let Some(started) = self.by_name.remove(&name) {
                self.by_time.remove(&(started.abandon_at, name.clone()));
                return Some((name, observation));
            }
        }
    }
}

impl Scheduler<'_> {
    /// What becomes of a check that is not to run now.
    fn without_running(
        &self,
        check: &Check,
        queue: &Queue<'_>,
        whole_run: Deadline,
    ) -> Option<Observation> {
        let passes = |gate: &String| match queue.observations.get(gate) {
            Some(Observation::Read { reading, .. }) => !reading.verdict.is_bad(),
            Some(Observation::NotDue) => {
                self.state.checks.get(gate).is_some_and(|record| !record.latest().is_bad())
            }
            Some(
                Observation::Awaited { .. } | Observation::Skipped { .. } | Observation::Paused,
            )
            | None => false,
        };
        let behind: Vec<String> =
            check.after.iter().filter(|gate| !passes(gate)).cloned().collect();
        if check.pause.contains(self.now) {
            Some(Observation::Paused)
        } else if !behind.is_empty() {
            Some(Observation::Skipped { behind })
        } else if due::verdict_stands(check, self.state, self.last_run, self.now) {
            Some(Observation::NotDue)
        } else {
            (Instant::now() >= whole_run.at()).then(|| whole_run.missed().into())
        }
    }

    /// The check's timeout counts from here, however long it waited for its turn.
    fn start(
        &self,
        check: &Check,
        context: &Arc<Context>,
        ready: Instant,
        whole_run: Deadline,
        answers: &Sender<Answer>,
    ) -> io::Result<Started> {
        let at = Instant::now();
        let own = Deadline::Own { at: at + check.timeout, timeout: check.timeout };
        let deadline = std::cmp::min_by_key(own, whole_run, |deadline| deadline.at());
        let record = self.state.checks.get(&check.name).cloned();
        let attempt =
            Attempt { name: check.name.clone(), context: context.clone(), record, ready, deadline };
        let (source, answers) = (check.source.clone(), answers.clone());
        thread::Builder::new().spawn(move || {
            let observation = match source.observe(&attempt) {
                Finding::Read { reading, memo } => {
                    Observation::Read { reading, memo, took: at.elapsed() }
                }
                Finding::Awaited { why, memo } => Observation::Awaited { why, memo },
            };
            let _ = answers.send((attempt.name, observation));
        })?;
        Ok(Started { at, deadline, abandon_at: deadline.at() + check.source.probe.time_to_end() })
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
