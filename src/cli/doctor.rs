//! `doctor`.

use std::process::ExitCode;

use super::terminal::{self, BAD, Exit, GOOD, exit_if, paint, say};
use crate::base::text;
use crate::sys::clock;
use crate::sys::environment::Environment;
use crate::timer::{doctor, request};

pub fn doctor(env: &Environment) -> Exit {
    let findings = doctor::examine(env, clock::now())?;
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
    Ok(exit_if(faults > 0))
}

/// The hidden `doctor --from-unit`, which answers a service request.
pub fn from_unit(env: &Environment) -> Exit {
    say(request::serve(std::io::stdin().lock(), env)?);
    Ok(ExitCode::SUCCESS)
}
