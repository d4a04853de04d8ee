//! Limits have no unit, so they hold only while a number keeps its scale. Otherwise `1.2 GiB` would
//! pass for less than `900 MiB`.

use serde::{Deserialize, Serialize};

use crate::alert::memo::Remembered;
use crate::base::verdict::Reading;
use crate::probe::attempt::{Attempt, Finding};

/// Of a base unit such as bytes or seconds, of any other word, and of none.
pub const PLAIN: &str = "plain units";

/// Each scale, and its spellings in lower case and in the singular.
const SCALES: [(&str, &[&str]); 14] = [
    ("thousands", &["k", "ki", "kilo", "kibi", "thousand"]),
    // An `m` may also mean milli or minutes. Whichever it is, a change to or from it is seen.
    ("millions", &["m", "mi", "mega", "mebi", "million"]),
    ("billions", &["g", "gi", "giga", "gibi", "billion"]),
    ("trillions", &["t", "ti", "tera", "tebi", "trillion"]),
    ("quadrillions", &["p", "pi", "peta", "pebi"]),
    ("nanoseconds", &["ns", "nsec", "nanosecond"]),
    ("microseconds", &["us", "µs", "μs", "usec", "microsecond"]),
    ("milliseconds", &["ms", "msec", "millisecond"]),
    ("minutes", &["min", "minute"]),
    ("hours", &["h", "hr", "hour"]),
    ("days", &["d", "day"]),
    ("weeks", &["wk", "week"]),
    ("months", &["month"]),
    ("years", &["y", "yr", "year"]),
];
/// What a prefix such as `k` may stand before.
const BASE_UNITS: [&str; 11] = ["", "b", "byte", "bit", "bps", "o", "hz", "w", "wh", "v", "a"];

/// The first unit, as [`name`] gives it.
#[derive(Serialize, Deserialize)]
struct FirstSeen(String);

impl Remembered for FirstSeen {
    const TAG: &str = "scale";
}

pub fn of(unit: &str) -> &'static str {
    let unit = unit.trim_end_matches('.').to_lowercase();
    let is_spelt = |spelling: &&str| {
        unit.strip_prefix(spelling).is_some_and(|rest| {
            BASE_UNITS.contains(&rest) || BASE_UNITS.contains(&rest.trim_end_matches('s'))
        })
    };
    // From the end, so that `ms` is not taken for the plural of `m`.
    let found = SCALES.iter().rfind(|(_, spellings)| spellings.iter().any(is_spelt));
    found.map_or(PLAIN, |(scale, _)| scale)
}

/// The unit as it was printed. A word that is no known unit may be anything, so it is not kept.
pub fn name(unit: &str) -> String {
    let is_base =
        !unit.is_empty() && BASE_UNITS.contains(&unit.to_lowercase().trim_end_matches('s'));
    if is_base || of(unit) != PLAIN { unit } else { PLAIN }.to_owned()
}

/// Holds a finding that has a number to the scale that its check first read.
pub fn hold_steady(finding: Finding, attempt: &Attempt) -> anyhow::Result<Finding> {
    let Finding::Read { reading: reading @ Reading { unit: Some(unit), .. }, .. } = &finding else {
        return Ok(finding);
    };
    match attempt.memo() {
        Some(FirstSeen(first)) if of(&first) != of(unit) => {
            let reason = format!(
                "the unit of its number has changed from {first} to {unit}, so the limits do not \
                 apply. If that is meant, run {}",
                attempt.forget_command()
            );
            Ok(Reading { output: reading.output.clone(), ..Reading::unparseable(reason) }.into())
        }
        first => Finding::remembering(reading.clone(), &first.unwrap_or(FirstSeen(unit.clone()))),
    }
}
