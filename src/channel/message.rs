//! News in words, for the toast and the hooks.

use std::path::Path;

use crate::decide::news::{Kind, News, NewsItem};
use crate::moment::{MINUTE, Moment, span};
use crate::verdict::{REASONS_LIMIT, Verdict};
use crate::{os, text};

/// Later items get a headline only: servers and push services cut long messages.
const MOST_DETAILED: usize = 12;

#[derive(Clone)]
pub struct Message {
    pub news: News,
    pub host: String,
    pub is_test: bool,
    /// Made of names and verdicts, never of a check's own words.
    pub summary: String,
    /// What the summary leaves out.
    pub body: String,
    /// All of it, for a channel with no title. It starts with the host, so a command can never
    /// take it for an option or a file name.
    pub text: String,
}

impl Message {
    /// `leftover` is the attention file, if an edited item of ours has outlived its outage there.
    pub fn new(news: News, leftover: Option<&Path>, now: Moment) -> Self {
        let host = os::hostname();
        let items: Vec<&NewsItem> = news.items().collect();
        let share = REASONS_LIMIT / items.len().clamp(1, MOST_DETAILED);
        let (detailed, rest) = items.split_at(items.len().min(MOST_DETAILED));
        let mut lines: Vec<String> = detailed
            .iter()
            .map(|item| format!("{}: {}", headline(item), detail(item, share, now)))
            .collect();
        if !rest.is_empty() {
            lines.push(rest.iter().map(|item| headline(item)).collect::<Vec<_>>().join(", "));
        }
        let (summary, body) = match items[..] {
            [] => ("every check is OK".to_owned(), String::new()),
            [only] => (headline(only), detail(only, share, now)),
            [first, ..] => {
                (format!("{}, and {} more", headline(first), items.len() - 1), lines.join("\n"))
            }
        };
        let all = if lines.is_empty() { summary.clone() } else { lines.join("\n") };
        let advice =
            leftover.map_or_else(String::new, |file| format!("\n{}", leftover_advice(file)));
        Self {
            summary: format!("{host}: {summary}"),
            body: body + &advice,
            text: format!("{host}: {all}{advice}"),
            news,
            host,
            is_test: false,
        }
    }

    pub fn test() -> Self {
        let host = os::hostname();
        let summary = format!("{host}: TEST of trackt-health");
        let body = "Nothing is wrong. A real alert arrives the same way.".to_owned();
        Self {
            news: News::default(),
            host,
            is_test: true,
            text: format!("{summary}. {body}"),
            summary,
            body,
        }
    }
}

pub fn leftover_advice(file: &Path) -> String {
    format!(
        "{} holds an edited item about an outage that is over: it can be cleared",
        file.display()
    )
}

fn headline(item: &NewsItem) -> String {
    let NewsItem { check, verdict, .. } = item;
    match item.kind {
        Kind::Bad => format!("{check} is {verdict}"),
        Kind::StillBad => format!("{check} is still {verdict}"),
        Kind::Flapping => format!("{check} is flapping"),
        Kind::Settled => format!("{check} has settled on {verdict}"),
        Kind::Recovered => format!("{check} is OK again"),
        Kind::CameAndWent => format!("{check} had an outage and is OK again"),
    }
}

fn detail(item: &NewsItem, limit: usize, now: Moment) -> String {
    let reasons = text::cut(&item.reasons.to_string(), limit);
    let since = item.since.brief();
    match (item.kind, &item.outage) {
        (Kind::Bad, _) if now.apart(item.since) < MINUTE => reasons,
        (Kind::Flapping, _) => {
            format!("{reasons} (now {}; you will hear again when it settles)", item.verdict)
        }
        (Kind::Settled, _) if item.verdict == Verdict::Ok => format!("steady since {since}"),
        (Kind::Recovered | Kind::CameAndWent, Some(outage)) => {
            let length = span(outage.end.unwrap_or(now).since(outage.start));
            format!(
                "it was {} for {length} from {} ({reasons})",
                outage.worst,
                outage.start.brief()
            )
        }
        _ => format!("{reasons} (since {since})"),
    }
}
