//! `report`.

use anyhow::Context;

use super::job::watch::Watch;
use super::terminal::warn;
use super::{Exit, exit_if};
use crate::environment::Environment;
use crate::job::{JobRecord, Outcome, Wrapper};
use crate::os::clock;
use crate::verdict::{Reading, Verdict};

pub fn report(env: &Environment, name: &str, verdict: Verdict, reason: &[String]) -> Exit {
    let watch = Watch::within(env.clone(), name).context("nothing was reported")?;
    let (reporter, now) = (Wrapper::this_process()?, clock::now());
    let outcome = Outcome::new(Reading::new(verdict, reason.join(" ")), now, now);
    let state = move |record: &mut JobRecord| record.end(&reporter, outcome.clone());
    let told = watch.record_and_tell(state, || ());
    told.warnings.iter().for_each(warn);
    Ok(exit_if(!told.is_recorded))
}

pub fn parse_verdict(word: &str) -> Result<Verdict, &'static str> {
    let named = Verdict::ALL.into_iter().find(|it| it.word().eq_ignore_ascii_case(word.trim()));
    named.ok_or("it must be OK, DEGRADED, DOWN or UNPARSEABLE")
}
