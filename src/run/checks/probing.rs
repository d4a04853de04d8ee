//! One probe's turn. The probe only looks: which memo it gets is decided here, for every kind alike.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::alert::{Memo, Observation, Remembered};
use crate::base;
use crate::base::verdict::Reading;
use crate::probe::{Answer, AnyProbe, Attempt, Finding};
use crate::sys::task;

/// A probe that cannot see, or that panics, is never OK.
pub fn observe(probe: &dyn AnyProbe, mut attempt: Attempt, started: Instant) -> Observation {
    let stored = attempt.record.as_mut().and_then(|record| record.take_memo());
    let earlier = stored.filter(|memo| belongs_to(memo, probe));
    if earlier.is_none() {
        attempt.bookmark = None;
    }
    let Finding { answer, memo } = match task::catch(|| ask(probe, &attempt, earlier.as_ref())) {
        Ok(Ok(finding)) => finding,
        Ok(Err(error)) => Reading::unparseable(format!("{error:#}")).into(),
        Err(panic) => Reading::unparseable(format!("its probe panicked: {panic}")).into(),
    };
    match answer {
        Answer::Read(reading) => Observation::Read { reading, memo, took: Some(started.elapsed()) },
        Answer::Awaited(why) => Observation::Awaited { why, memo },
    }
}

fn ask(
    probe: &dyn AnyProbe,
    attempt: &Attempt,
    earlier: Option<&Memo>,
) -> anyhow::Result<Finding<Memo>> {
    let mut finding = probe.observe(attempt, earlier)?;
    if let Some(memo) = finding.memo {
        finding.memo = Some(memo.with(&Subject::of(probe))?);
    }
    Ok(finding)
}

// Whose a memo is. It outlasts an edit of its check, and holds only for what it was made of.

/// A digest, since a command or a URL may hold a secret.
#[derive(PartialEq, Serialize, Deserialize)]
struct Subject(String);

impl Remembered for Subject {
    const TAG: &str = "subject";
}

impl Subject {
    fn of(probe: &dyn AnyProbe) -> Self {
        Self(base::digest(probe.subject().to_string().as_bytes()))
    }
}

/// A memo that names no subject belongs to the first probe of its kind that reads it.
fn belongs_to(memo: &Memo, probe: &dyn AnyProbe) -> bool {
    memo.has(probe.memo_tag())
        && memo.read::<Subject>().is_none_or(|subject| subject == Subject::of(probe))
}

/// A reading that brings no memo leaves the stored one in place. This has it dropped instead, if it
/// is of another subject.
pub fn drop_foreign_memo(observation: &mut Observation, stored: &Memo, probe: &dyn AnyProbe) {
    if let Observation::Read { memo, .. } | Observation::Awaited { memo, .. } = observation
        && memo.is_none()
        && !belongs_to(stored, probe)
    {
        *memo = Some(Memo::default());
    }
}
