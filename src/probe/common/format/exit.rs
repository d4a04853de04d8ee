//! Exit 0, or a code in `ok_exit`, is OK. Any other is DOWN.

use super::output::{Output, end_of};
use crate::base::verdict::{Reading, Verdict};

/// Any program may be the command, so its stdout may be its data. As with a job, that is quoted
/// only if it is short and nothing else explains a failure.
pub(super) fn read(output: &Output) -> Reading {
    let ending = output.ending();
    if ending.is_good {
        return Reading::new(Verdict::Ok, ending.complaint);
    }
    let stdout = if output.stdout.is_data() { String::new() } else { end_of(&output.stdout) };
    let reason = [ending.complaint, stdout, ending.words].into_iter().find(|it| !it.is_empty());
    Reading::with_reasons(Verdict::Down, reason)
}
