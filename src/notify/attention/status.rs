//! Finds the `Status:` lines of an attention file, in any markup. If in doubt the slot counts as
//! occupied, since a wrong "free" would displace someone's request.

use crate::base::text;

const INFO: &str = "INFO";
const REQUEST: &str = "REQUEST";
/// Words that count as a status even without a `Status:` label.
const ALARMS: [&str; 8] =
    [REQUEST, "URGENT", "ALERT", "CRITICAL", "BLOCKED", "ACTION", "QUESTION", "WARNING"];
const SEPARATORS: [char; 8] = [':', '：', '=', '-', '–', '—', '|', ']'];
const CHANGE_MARKS: [&str; 6] = ["->", "=>", "→", "⇒", "~~", "?"];

/// What holds the slot, in words, or `None` if it is free.
pub(super) fn holds(bytes: &[u8]) -> Option<String> {
    let text = text::decode(bytes);
    if text.trim().is_empty() {
        return None;
    }
    let statuses = stated_in(&text);
    match statuses.iter().find(|status| *status != INFO) {
        _ if statuses.is_empty() => Some("text with no status".to_owned()),
        _ if statuses.iter().any(|status| status == REQUEST) => Some("a live REQUEST".to_owned()),
        other => other.map(|status| format!("an item with status {}", text::cut(status, 40))),
    }
}

/// Each status that a text states.
pub(super) fn stated_in(text: &str) -> Vec<String> {
    let lines: Vec<String> =
        text.split(['\n', '\r']).map(without_markup).filter(|line| !line.is_empty()).collect();
    (0..lines.len()).flat_map(|index| stated_at(&lines, index)).collect()
}

/// Upper case, without emphasis, quotes or HTML tags.
fn without_markup(line: &str) -> String {
    let line = line.to_uppercase().replace("<DEL>", "~~").replace("<S>", "~~");
    let mut pieces = line.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_tag = |tag: &str| {
            tag.chars().all(|c| c.is_ascii_alphanumeric() || c == '/') && !ALARMS.contains(&tag)
        };
        plain.push_str(
            piece.split_once('>').filter(|(tag, _)| is_tag(tag)).map_or(piece, |(_, rest)| rest),
        );
    }
    plain.replace(['*', '_', '`', '"', '\'', '“', '”'], "").trim().to_owned()
}

fn stated_at(lines: &[String], index: usize) -> Vec<String> {
    let (line, below) = (&lines[index], &lines[index + 1..]);
    if let Some(column) = status_column(line, below) {
        let rows = below[1..].iter().take_while(|row| row.contains('|') && !is_rule(row));
        return rows.map(|row| status_in(cells(row).nth(column).unwrap_or_default())).collect();
    }
    let (word, rest) = first_word(line);
    let is_label = rest.is_empty() || rest.starts_with(SEPARATORS);
    let at_start = match word {
        _ if line.starts_with("~~") => None,
        "STATUS" if words(rest).next().is_none() => {
            Some(status_in(below.iter().find(|line| !is_rule(line)).map_or("", String::as_str)))
        }
        "STATUS" if is_label || is_status_word(first_word(rest).0) => Some(status_in(rest)),
        INFO if is_label && index == 0 => Some(INFO.to_owned()),
        _ if is_label && (word == REQUEST || (index == 0 && ALARMS.contains(&word))) => {
            Some(word.to_owned())
        }
        _ => None,
    };
    // In mid-line a status can hold the slot but not free it: "set Status: INFO when done".
    let later =
        line.split("STATUS").skip(1).filter(|rest| rest.trim_start().starts_with(SEPARATORS));
    let alarms = later.map(|rest| first_word(rest).0).filter(|word| ALARMS.contains(word));
    at_start.into_iter().chain(alarms.map(str::to_owned)).collect()
}

/// The status that a label's value states. Only a plain INFO is INFO.
fn status_in(value: &str) -> String {
    let (word, rest) = first_word(value);
    let alarm = words(value)
        .find(|&word| word == REQUEST || (ALARMS.contains(&word) && word == first_word(rest).0));
    let is_qualified = rest.starts_with(char::is_alphanumeric)
        || CHANGE_MARKS.iter().any(|mark| value.trim_end_matches("-->").contains(mark));
    match alarm {
        Some(alarm) => alarm.to_owned(),
        None if word.is_empty() => "left empty".to_owned(),
        None if word == INFO && is_qualified => "INFO and more".to_owned(),
        None => word.to_owned(),
    }
}

/// In the heading row of a table, the column that lists statuses.
fn status_column(line: &str, below: &[String]) -> Option<usize> {
    below.first().filter(|next| next.contains('|') && is_rule(next))?;
    let column = cells(line).position(|cell| cell == "STATUS")?;
    let is_a_pair =
        cells(line).nth(column + 1).is_some_and(|next| is_status_word(first_word(next).0));
    (!is_a_pair).then_some(column)
}

/// The first word after any bullet, number, heading mark or emoji, and the text that follows it.
fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches(|c: char| !c.is_alphabetic() || c == 'ℹ');
    let (word, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()));
    (word, rest.trim_start())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn cells(row: &str) -> impl Iterator<Item = &str> {
    row.trim_start_matches('|').split('|').map(str::trim)
}

fn is_rule(line: &str) -> bool {
    line.chars().all(|c| "-=|: ".contains(c))
}

fn is_status_word(word: &str) -> bool {
    word == INFO || ALARMS.contains(&word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FRAGMENTS: &[&str] =
        &["Status", ":", " ", "INFO", "\n", "\r", "|", "|---|", "#", "<", ">", "~~", "ß", "→"];

    const FREE: &[&[u8]] = &[
        b"",
        b"\n \t\n",
        b"\xef\xbb\xbf",
        b"# Attention\n\nStatus: INFO\n\nCalm.\n",
        b"**Status:** INFO\n**Updated:** today\n",
        b"**Status**: _Info_\n",
        b"\xef\xbb\xbfStatus: INFO\r\n\r\nNo final newline",
        b"Status: INFO\rOld line ends\r",
        b"# INFO: calm\n\nNothing is open.\n",
        b"\n[INFO] calm\n",
        b"---\nstatus: \"INFO\"\n---\nThat REQUEST was answered.\n",
        b"+++\nstatus = 'info'\n+++\n",
        b"Status: INFO (no need to act)\n\nna\xefve bytes\n",
        b"# Attention\n\n- status: `info`\n- from: cron\n",
        b"> 1. STATUS : INFO.\n",
        b"## Status\n\nINFO\n\n## Details\n\nNone.\n",
        b"Status\r\n------\r\n\r\n**INFO**\r\n",
        b"| key | value |\n|---|---|\n| Status | INFO |\n",
        b"| Status | From |\n|:--|:--|\n| INFO | cron |\n",
        b"<b>Status:</b> INFO\n",
        b"<!-- status: info -->\nCalm.\n",
        b"Status: INFO\n\nThe backup's exit status: 0\n\n---\n\nStatus: INFO\n",
        "Status: ℹ️ INFO — calm\n".as_bytes(),
    ];

    const HELD: &[&[u8]] = &[
        b"Ring the plumber.\n",
        b"Status: REQUEST\n\nRead the fan warning.\n",
        b"\xef\xbb\xbfstatus: request\r\n",
        b"Status: URGENT\n",
        b"Status: OK\n",
        b"Status:\n",
        b"Status: INFO -> REQUEST\n",
        "Status: INFO → see below\n".as_bytes(),
        b"Status: ~~INFO~~ open\n",
        b"~~Status: INFO~~\n\nNo, read this.\n",
        b"Status: INFO/REQUEST\n",
        b"Status: INFO, urgent\n",
        b"Status: INFORMATION\n",
        b"Status: info needed\n",
        b"Status: NOT INFO\n",
        b"**Status:** REQUEST\n\nINFO: see the log.\n",
        b"Status: INFO\n\nOld.\n\n---\n\nStatus: REQUEST\n\nNew.\n",
        b"Status: INFO\n\n## REQUEST: which disk?\n",
        b"Status: INFO\n\nUpdate at noon, status: REQUEST\n",
        b"# Information wanted\n\nWhich disk?\n",
        b"# Info needed\n",
        b"Which disk?\n\nINFO: it is the old one.\n",
        b"Set this to Status: INFO when you are done.\n",
        b"| Item | Status |\n|---|---|\n| a | INFO |\n| b | WAITING |\n",
        b"\xff\xfeS\0t\0a\0t\0u\0s\0:\0 \0R\0",
        b"\0\0\0\0",
    ];

    #[test]
    fn a_slot_is_free_only_if_it_is_blank_or_plainly_info() {
        for text in FREE {
            assert_eq!(holds(text), None, "{}", text.escape_ascii());
        }
        for text in HELD {
            assert!(holds(text).is_some(), "{}", text.escape_ascii());
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn any_bytes_give_a_result_and_a_request_always_holds(
            pieces in prop::collection::vec(prop_oneof![
                prop::collection::vec(any::<u8>(), 0..12),
                prop::sample::select(FRAGMENTS).prop_map(Vec::from),
            ], 0..40),
        ) {
            let bytes = pieces.concat();
            prop_assert!(holds(&bytes).is_none_or(|holds| !holds.contains(char::is_control)));
            let with_request = [&bytes[..], b"\n\nStatus: REQUEST\n"].concat();
            prop_assert_eq!(holds(&with_request), Some("a live REQUEST".to_owned()));
        }
    }
}
