//! The rows of the checks and their parts.

use crate::alert::AlertId;
use crate::base::moment::{Moment, span};
use crate::base::text;
use crate::base::verdict::{Part, worst_first};
use crate::cli::terminal::{self, DIM, paint};
use crate::config::Config;
use crate::run::overview::{CheckStatus, Label};

pub fn row(check: &CheckStatus, is_stale: bool, config: &Config, now: Moment) -> [String; 4] {
    let style = terminal::style_of(check.verdict.verdict().filter(|_| !is_stale));
    let mut length =
        check.since.map_or_else(String::new, |since| format!("for {}", span(now.since(since))));
    if check.verdict == Label::Paused {
        length = until(check.paused_until);
    } else if check.bad_runs() > 0 && check.verdict != Label::Off {
        length += &format!(", {}", text::count(check.bad_runs(), "run"));
    }
    let runs_seldom = config.check(&check.name).is_some_and(|check| check.every.is_some());
    let remarks = [
        check.pending.as_ref().map(|pending| {
            format!(
                "pending {} for {}: {}",
                pending.verdict,
                text::count(pending.runs as usize, "run"),
                pending.reasons
            )
        }),
        check
            .checked_at
            .filter(|_| runs_seldom)
            .map(|at| format!("checked {} ago", span(now.since(at)))),
        (check.verdict == Label::Off).then(|| "switched off".to_owned()),
        check.flapping.then(|| {
            "flapping, so only a change for the worse is notified until it settles".to_owned()
        }),
        check.acked.then(|| format!("acknowledged {}", end_of_ack(check.acked_until))),
        check.snoozed_until.filter(|_| check.streak > 0).map(|_| "snoozed".to_owned()),
        (!check.alert).then(|| "no alerts".to_owned()),
    ];
    let reasons = check.reasons_beside_parts().join("; ");
    [paint(style, check.verdict), check.name.clone(), length, with_remarks(&reasons, remarks)]
}

/// A row for each part that is in trouble, worst first.
pub fn part_rows(check: &CheckStatus, is_stale: bool, now: Moment) -> Vec<[String; 4]> {
    let is_stale = is_stale || check.verdict.verdict().is_none();
    let mut rows = Vec::new();
    let parts = check.parts.iter().chain(&check.flapping_parts);
    for (name, part) in worst_first(parts, |(_, part)| part.verdict) {
        let until = part.acked_until.map(|until| format!(" until {}", until.brief()));
        let remarks = [
            part.flapping.then(|| "flapping".to_owned()),
            part.acked.then(|| format!("acknowledged{}", until.unwrap_or_default())),
            part.snoozed.then(|| "snoozed".to_owned()),
            part.muted_on_peer.then(|| "muted there".to_owned()),
            part.inhibited_by.as_ref().map(|other| format!("told by {}", other.check)),
        ];
        rows.push([
            paint(terminal::style_of((!is_stale).then_some(part.verdict)), part.verdict),
            format!("  {}", AlertId::new(&check.name, Some(name))),
            format!("for {}", span(now.since(part.since))),
            with_remarks(Part::without_name(name, &part.reason), remarks),
        ]);
    }
    rows
}

fn with_remarks(reasons: &str, remarks: impl IntoIterator<Item = Option<String>>) -> String {
    let remarks = remarks
        .into_iter()
        .flatten()
        .map(|remark| format!(" {}", paint(DIM, format!("[{remark}]"))));
    format!("{reasons}{}", remarks.collect::<String>()).trim_start().to_owned()
}

pub fn end_of_ack(end: Option<Moment>) -> String {
    format!("until {}", end.map_or_else(|| "it recovers or worsens".to_owned(), Moment::brief))
}

pub fn until(end: Option<Moment>) -> String {
    end.map_or_else(|| "all week".to_owned(), |end| format!("until {}", end.brief()))
}
