//! Finds secrets that give themselves away, whatever stands around them.

use std::ops::Range;

use memchr::memmem;

use super::guess;

/// Their issuers start each token so, in order that scanners can find it.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk-", "sk_live_",
    "tk_", "tskey-", "hf_", "npm_", "hvs.", "eyJ", "AGE-SECRET-KEY-",
];
const SHORTEST_TOKEN: usize = 24;
const KEY_MARK: &str = "PRIVATE KEY-----";

pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    issued_tokens(text).chain(private_keys(text))
}

fn issued_tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let mut end = 0;
    text.as_bytes().chunk_by(move |a, b| is_in_token(a) && is_in_token(b)).filter_map(move |word| {
        end += word.len();
        let word = str::from_utf8(word).ok().filter(|word| word.len() >= SHORTEST_TOKEN)?;
        let is_token =
            PREFIXES.iter().any(|prefix| word.starts_with(prefix)) && guess::is_like_a_token(word);
        is_token.then_some(end - word.len()..end)
    })
}

/// What lies between the two marks of a PEM key. The text may have been cut before either.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    let (mut places, mut start, mut is_open) = (Vec::new(), 0, false);
    for mark in memmem::find_iter(text.as_bytes(), KEY_MARK) {
        let Some(dashes) = text[start..mark].rfind("-----").map(|at| start + at) else { continue };
        let after = mark + KEY_MARK.len();
        if text[dashes..].starts_with("-----END") {
            places.push(start..dashes);
        }
        // An error may name the mark in a sentence. In a key, a line break follows it.
        is_open =
            text[dashes..].starts_with("-----BEGIN") && text[after..].starts_with(['\n', '\\']);
        start = after;
    }
    places.extend(is_open.then_some(start..text.trim_end().len()));
    places.retain(|place| !place.is_empty());
    places
}
