//! Keeps secrets out of everything that we store, send or print.
//!
//! Whoever reads a secret calls [`remember`], and from then on it is hidden throughout the process.
//! The list is global so that no caller can forget to pass it on: `Reasons`, `Transcript` and the
//! debug log all hide secrets themselves, and there is no other way to make one.
//!
//! Text must be redacted before it is cut, because half a secret is no longer recognised. So use
//! [`quote`] for text from outside, never `text::cut`. Judge the raw text, and redact only what is
//! quoted from it: otherwise a password such as `down` would change a verdict.

mod config;
mod guess;
mod secrets;
mod shapes;
mod tokens;
mod urls;

use std::ops::Range;
use std::sync::{LazyLock, PoisonError, RwLock};

pub use config::shown_keys;
pub use secrets::Secrets;

use crate::text;

const HIDDEN: &str = "[hidden]";
/// Encloses each word of a command that is a list. Unlike a real quote, no word can hold it.
const WORD_QUOTE: char = '\0';
/// How many secrets of one output are also looked for in the rest of it.
const MOST_REVEALED: usize = 256;

static KNOWN: LazyLock<RwLock<Secrets>> =
    LazyLock::new(|| RwLock::new(Secrets::in_variables(std::env::vars_os())));

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// What a program printed. It may be a sentence, so a doubtful word stays.
    Output,
    /// A config or a command line. It holds no sentences, so a doubtful word is hidden.
    Config,
}

/// Hides these in all text from now on.
pub fn remember(secrets: Secrets) {
    if !secrets.is_empty() {
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).extend(secrets);
    }
}

/// Text from outside as one printable line with no secret.
pub fn line(raw: &str) -> String {
    line_without(&Secrets::default(), raw)
}

/// Like [`line`], and hides `also` in this text alone.
pub fn line_without(also: &Secrets, raw: &str) -> String {
    // Escapes go first, since a colour may start inside a secret. Lines are joined last, since the
    // end of a line also ends a header's value.
    let lines = raw.split(['\n', '\r']).map(text::one_line).filter(|line| !line.is_empty());
    hide(&lines.collect::<Vec<_>>().join("\n"), also, Origin::Output).replace('\n', " ")
}

/// Like [`line`], and then cut to at most `limit` bytes.
pub fn quote(raw: &str, limit: usize) -> String {
    text::cut(&line(raw), limit)
}

/// Like [`line`], but the lines and their indentation stay. Each ends in a newline.
pub fn lines(raw: &str) -> String {
    // Under `set -x` a script shows `PASSWORD=…` once, and then the bare value where it is used.
    let text = text::printable_lines(raw);
    let found = shapes::find(&text, Origin::Output).into_iter().map(|place| &text[place]);
    let found = found.flat_map(|value| [value, value.split(' ').next().unwrap_or(value)]);
    let revealed = found.filter(|value| !secrets::is_plain_word(value)).take(MOST_REVEALED);
    hide(&text, &Secrets::of(revealed), Origin::Output)
}

/// Like [`lines`], for some tables of a config, which need not be one that loads.
pub fn config_lines(raw: &str) -> String {
    let document = raw.parse::<toml_edit::DocumentMut>().unwrap_or_default();
    hide(&text::printable_lines(raw), &Secrets::in_config(document.as_table()), Origin::Config)
}

/// Like [`line`], for a check's URL or one that it was redirected to.
pub fn url(raw: &str) -> String {
    hide(&text::one_line(raw), &Secrets::default(), Origin::Config)
}

fn hide(text: &str, also: &Secrets, origin: Origin) -> String {
    let mut places = shapes::find(text, origin);
    places.extend(also.find(text));
    places.extend(KNOWN.read().unwrap_or_else(PoisonError::into_inner).find(text));
    blank_out(text, places)
}

/// Places that overlap or touch become one mark, so no piece of either is left.
fn blank_out(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.sort_by_key(|place| place.start);
    let (mut shown, mut done) = (String::with_capacity(text.len()), 0);
    for place in places {
        if place.start > done || shown.is_empty() {
            shown += &text[done..place.start];
            shown += HIDDEN;
        }
        done = done.max(place.end);
    }
    shown + &text[done..]
}

#[cfg(test)]
mod tests;
