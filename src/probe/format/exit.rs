//! Exit 0 is OK and any other is DOWN.

use super::output::{Output, end_of};
use crate::verdict::{Reading, Verdict};

pub(super) fn read(output: &Output) -> Reading {
    let verdict = if output.code == 0 { Verdict::Ok } else { Verdict::Down };
    let ends = [end_of(&output.stdout), end_of(&output.stderr)];
    if verdict.is_bad() && ends.iter().all(String::is_empty) {
        return Reading::new(verdict, output.ending().words);
    }
    Reading::with_reasons(verdict, ends)
}
