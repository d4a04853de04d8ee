//! When cron starts a job, written as in a crontab.

mod local_time;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use serde::{Deserialize, Serialize};

use self::local_time::LocalTime;
use crate::base::moment::{Moment, Zone};

const AT_BOOT: &str = "@reboot";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Vec<String>", try_from = "Vec<String>")]
pub struct Schedule {
    lines: Vec<String>,
    times: Vec<Cron>,
}

impl Schedule {
    pub fn is_at_boot(&self) -> bool {
        self.lines.iter().any(|line| line == AT_BOOT)
    }

    /// Its first time that is later than `moment`.
    pub fn after(&self, moment: Moment, zone: Zone) -> Option<Moment> {
        self.times.iter().filter_map(|cron| next(cron, moment, zone)).min()
    }
}

impl TryFrom<Vec<String>> for Schedule {
    /// The error finishes a sentence that starts with the key.
    type Error = String;

    fn try_from(typed: Vec<String>) -> Result<Self, String> {
        let tidy = |line: &String| Vec::from_iter(line.split_whitespace()).join(" ").to_lowercase();
        let lines: Vec<String> = typed.iter().map(tidy).collect();
        let read = |line: &String| {
            parse(line).map_err(|cause| {
                format!(
                    "has \"{line}\", {cause}: write it as in a crontab, such as \"0 9 * * 1-5\""
                )
            })
        };
        let times =
            lines.iter().filter(|line| *line != AT_BOOT).map(read).collect::<Result<_, _>>()?;
        if lines.is_empty() {
            Err("must not be empty".to_owned())
        } else {
            Ok(Self { lines, times })
        }
    }
}

impl From<Schedule> for Vec<String> {
    fn from(schedule: Schedule) -> Self {
        schedule.lines
    }
}

fn parse(line: &str) -> Result<Cron, String> {
    let has_star = |fields: [&str; 2]| fields.iter().any(|field| field.starts_with('*'));
    let (needs_both_days, is_interval) = match Vec::from_iter(line.split(' '))[..] {
        [minute, hour, day, _, weekday] => (has_star([day, weekday]), has_star([minute, hour])),
        [word] if word.starts_with('@') => (false, word == "@hourly"),
        _ => return Err("which does not have five fields".to_owned()),
    };
    // cron goes by a leading `*` twice. Without one, the two days are alternatives, and a time
    // comes exactly once on a day when the clocks change.
    let rule = if is_interval { FixedTimeRule::NoWildcard } else { FixedTimeRule::All };
    let parser = CronParser::builder().dom_and_dow(needs_both_days).fixed_time_rule(rule);
    let cron = parser.build().parse(line);
    let cron = cron.map_err(|error| format!("which is not valid ({error})"))?;
    // croner has turned names into numbers, and knows marks that cron does not, such as `L`.
    if !cron.as_str().chars().all(|c| c.is_ascii_digit() || " */,-".contains(c)) {
        return Err("which cron does not understand".to_owned());
    }
    let utc = Zone(|_| time::UtcOffset::UTC);
    next(&cron, Moment::default(), utc)
        .map(|_| cron)
        .ok_or_else(|| "which names a date that never comes".to_owned())
}

fn next(cron: &Cron, after: Moment, zone: Zone) -> Option<Moment> {
    cron.find_next_occurrence(&LocalTime::new(after, zone), false).ok().map(|time| time.moment())
}

#[cfg(test)]
mod tests;
