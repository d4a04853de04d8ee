//! Shortens a notification to a service's size limit. A service refuses a longer message, and would
//! refuse every retry too.

use crate::alert::notification::NotificationItem;
use crate::base::text;
use crate::notify::message::{Message, headline, line};

/// The sizes to try for each check's reasons, in bytes. Anything shorter would be of no use.
const SHARES: [usize; 5] = [1000, 500, 250, 120, 80];

/// How many checks are named, and how many of those have their reasons.
#[derive(Clone, Copy)]
struct Layout {
    named: usize,
    detailed: usize,
    share: usize,
}

/// The most detailed text for which `fits` is true. `fits` applies the service's own escapes and
/// way of counting.
pub fn fit(message: &Message, fits: impl Fn(&str) -> bool) -> String {
    if fits(&message.text) {
        return message.text.clone();
    }
    let items: Vec<&NotificationItem> = message.notification.items().collect();
    let least = SHARES[SHARES.len() - 1];
    let all = Layout { named: items.len(), detailed: items.len(), share: least };
    let shorter_reasons = SHARES.map(|share| Layout { share, ..all });
    let fewer_reasons = (0..items.len()).rev().map(|detailed| Layout { detailed, ..all });
    let fewer_names = (1..items.len()).rev().map(|named| Layout { named, detailed: 0, ..all });
    let layouts = shorter_reasons.into_iter().chain(fewer_reasons).chain(fewer_names);
    let mut texts = layouts.filter(|it| it.named > 0).map(|it| render(message, &items, it));
    texts.find(|text| fits(text)).unwrap_or_else(|| text::cut(&message.title, SHARES[2]))
}

fn render(message: &Message, items: &[&NotificationItem], layout: Layout) -> String {
    let Layout { named, detailed, share } = layout;
    let in_full = items[..detailed].iter().map(|item| line(item, share, message.at));
    let by_name = items[detailed..named].iter().map(|item| headline(item));
    let mut lines: Vec<String> = in_full.chain(by_name).collect();
    if named < items.len() {
        lines.push(format!("and {} more, left out for lack of room", items.len() - named));
    } else if detailed < named {
        lines.push(format!(
            "The reasons of {} are left out.",
            text::count(named - detailed, "check")
        ));
    }
    lines.extend(message.remark.clone());
    format!("{}: {}", message.host, lines.join("\n"))
}
