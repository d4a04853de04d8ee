//! Keeps untrusted text as text.

pub const CUT_MARK: &str = "… [cut]";

/// A path as a person would have to type it.
pub fn for_shell(path: &std::path::Path) -> String {
    // Only a NUL cannot be quoted, and no path has one.
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}

/// Lossy UTF-8 without a byte-order mark.
pub fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned()
}

/// One line with no terminal escape, control character or change of writing direction.
pub fn one_line(raw: &str) -> String {
    let lines = raw.split(['\n', '\r']).map(|line| printable(line).trim().to_owned());
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// As safe as [`one_line`], but the lines and their indentation stay. Each ends in a newline.
pub fn printable_lines(raw: &str) -> String {
    let lines = raw.lines().flat_map(|line| line.split('\r'));
    let lines: Vec<String> =
        lines.map(|line| printable(&line.replace('\t', "    ")).trim_end().to_owned()).collect();
    match lines.join("\n").trim_matches('\n') {
        "" => String::new(),
        text => format!("{text}\n"),
    }
}

fn printable(line: &str) -> String {
    let hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    // A NUL stands between words, and the stripper would join them.
    let plain = anstream::adapter::strip_str(&line.replace('\0', " ")).to_string();
    plain.replace(hidden, " ")
}

/// At most `limit` bytes, marked if anything had to go.
pub fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit { text.to_owned() } else { cut_marked(text, limit) }
}

/// At most `limit` bytes, ending in the mark.
pub fn cut_marked(text: &str, limit: usize) -> String {
    let room = limit.saturating_sub(CUT_MARK.len());
    let fitting = text.char_indices().take_while(|(at, c)| at + c.len_utf8() <= room);
    fitting.map(|(_, c)| c).chain(CUT_MARK.chars()).collect()
}

/// At most `limit` characters. The middle goes, because an error's cause is often at its end.
pub fn shorten(text: &str, limit: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    if characters.len() <= limit {
        return text.to_owned();
    }
    let end = limit / 2;
    let start = limit.saturating_sub(end + 1);
    characters[..start].iter().chain(&['…']).chain(&characters[characters.len() - end..]).collect()
}

/// A run of backticks longer than any in `content`, so that `content` cannot close it.
pub fn fence_for(content: &[u8], at_least: usize) -> String {
    let longest = content.split(|&byte| byte != b'`').map(<[u8]>::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// Markdown and HTML mean nothing inside a code span, and it still reads well unrendered.
pub fn code_span(line: &str) -> String {
    let fence = fence_for(line.as_bytes(), 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{line}{padding}{fence}")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_keeps_the_words_and_drops_the_controls() {
        assert_eq!(one_line("\x1b[31mred\x1b[0m\r\nnext\u{202e}line\u{85}"), "red next line");
        assert_eq!(one_line("-x <10% & falling"), "-x <10% & falling");
    }

    #[test]
    fn a_code_span_cannot_be_closed_from_inside() {
        assert_eq!(code_span("plain"), "`plain`");
        assert_eq!(code_span("a``b`"), "``` a``b` ```");
    }
}
