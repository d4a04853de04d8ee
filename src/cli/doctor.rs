//! `doctor`.

use std::process::ExitCode;

use super::terminal::{self, BAD, Exit, GOOD, exit_if, paint, say};
use crate::base::text;
use crate::sys::clock;
use crate::sys::environment::Environment;
use crate::timer::doctor::{self, Examination};
use crate::timer::host_checks::{self, Unwatched};
use crate::timer::request;

pub fn doctor(env: &Environment) -> Exit {
    let Examination { findings, unwatched } = doctor::examine(env, clock::now())?;
    terminal::table(findings.iter().flat_map(|finding| {
        let mark = if finding.fix.is_some() { paint(BAD, "FAULT") } else { paint(GOOD, "ok") };
        let fix =
            finding.fix.as_ref().map(|fix| [String::new(), String::new(), format!("fix: {fix}")]);
        [[mark, finding.subject.clone(), text::one_line(&finding.observation)]]
            .into_iter()
            .chain(fix)
    }));
    let faults = findings.iter().filter(|finding| finding.fix.is_some()).count();
    say(format!("\n{}.", text::count(faults, "fault")));
    say_unwatched(&unwatched);
    Ok(exit_if(faults > 0))
}

pub fn say_unwatched(unwatched: &[Unwatched]) {
    if !unwatched.is_empty() {
        say(format!("\n{}", host_checks::describe(unwatched).join("\n")));
    }
}

/// The hidden `doctor --from-unit`, which answers a service request.
pub fn from_unit(env: &Environment) -> Exit {
    say(request::serve(std::io::stdin().lock(), env)?);
    Ok(ExitCode::SUCCESS)
}
