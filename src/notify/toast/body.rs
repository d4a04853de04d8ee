//! The lines of a toast, below its title.

use crate::alert::notification::NotificationItem;
use crate::base::text;
use crate::notify::message::{self, Message};

const MOST_LINES: usize = 6;
const LINE_LENGTH: usize = 120;
/// However long a check's name, this much of its reasons is shown.
const SHORTEST_REASONS: usize = 30;

/// The body of a toast. GNOME shows six lines of it, and mako fewer.
///
/// One line for each check, failures first, and then a count of those that do not fit. A note gets
/// a line only if there is one to spare, and then so does the command that shows more.
pub(super) fn lines(message: &Message) -> Vec<String> {
    let mut items: Vec<&NotificationItem> = message.notification.items().collect();
    items.sort_by_key(|item| !item.severity().is_bad());
    let room = MOST_LINES - usize::from(message.remark.is_some());
    let (shown, rest) = items.split_at(if items.len() > room { room - 1 } else { items.len() });

    let line = |item: &&NotificationItem| {
        // The title has the headline of a lone item.
        let lead = match items.len() {
            1 => String::new(),
            _ => format!("{}: ", message::headline(item)),
        };
        let frame = lead.chars().count() + message::detail(item, "", message.at).chars().count();
        let length = LINE_LENGTH.saturating_sub(frame).max(SHORTEST_REASONS);
        let reasons = text::shorten(&item.reasons.to_string(), length);
        lead + &message::detail(item, &reasons, message.at)
    };
    let mut spare = room.saturating_sub(items.len());
    let mut lines = Vec::new();
    for item in shown {
        lines.push(line(item));
        if let Some(note) = item.note.as_ref().filter(|_| spare > 0) {
            lines.push(text::shorten(&format!("Note: {note}"), LINE_LENGTH));
            spare -= 1;
        }
    }
    if !rest.is_empty() {
        let headlines: Vec<String> = rest.iter().map(|item| message::headline(item)).collect();
        let count = format!("and {} more: {}", rest.len(), headlines.join(", "));
        lines.push(text::shorten(&count, LINE_LENGTH));
    }
    lines.extend(message.remark.clone());
    let bad = items.iter().rev().filter(|item| item.severity().is_bad());
    if let Some(worst) = bad.max_by_key(|item| item.verdict).filter(|_| spare > 0) {
        lines.push(format!("trackt-health show {}", worst.check));
    }
    lines
}
