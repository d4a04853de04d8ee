//! Secrets whose values we know, in each spelling that a program or a server may echo.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::guess::{self, Name};
use super::{HIDDEN, Origin, WORD_QUOTE, shapes, urls};

/// To hide anything shorter wherever it occurs would shred the text, and the gaps would spell it.
const SHORTEST: usize = 4;
/// A shorter secret of only letters or only digits is hidden only where it is a whole word.
const SHORTEST_INSIDE_A_WORD: usize = 8;
const ESCAPED_IN_URLS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// It has no `Debug`, so that it cannot be printed.
#[derive(Default)]
pub struct Secrets {
    /// By their first bytes, so that the time of a search does not grow with their number.
    spellings: BTreeMap<[u8; SHORTEST], BTreeSet<String>>,
}

impl Secrets {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut secrets = Self::default();
        values.into_iter().for_each(|value| secrets.add(value));
        secrets
    }

    /// Those in a program's arguments, such as the word after `--token`.
    pub fn in_command(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let words: Vec<_> =
            words.into_iter().map(|word| word.as_ref().to_string_lossy().into_owned()).collect();
        let mut secrets = Self::default();
        secrets.add_from_words(words.iter().map(String::as_str));
        secrets
    }

    /// The values of variables that are named like secrets, and the secrets in any URL.
    pub(super) fn in_variables(variables: impl Iterator<Item = (OsString, OsString)>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in variables {
            let value = value.to_string_lossy();
            if guess::name(&name.to_string_lossy()) != Name::Ordinary && !guess::is_harmless(&value)
            {
                secrets.add(&value);
            } else if value.contains("://") {
                secrets.add_from_text(&value);
            }
        }
        secrets
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    pub(super) fn extend(&mut self, other: Self) {
        for (start, spellings) in other.spellings {
            self.spellings.entry(start).or_default().extend(spellings);
        }
    }

    pub(super) fn add_from_words<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        let quoted: Vec<_> = words.map(|word| format!("{WORD_QUOTE}{word}{WORD_QUOTE}")).collect();
        self.add_from_text(&quoted.join(" "));
    }

    /// Those in a line for the shell, or in any other text of a config.
    pub(super) fn add_from_text(&mut self, text: &str) {
        let urls: Vec<_> = urls::find(text).collect();
        for url in &urls {
            let login = &text[url.login.clone()];
            if login.contains(':') && !login.contains('$') {
                // As basic authentication sends it.
                self.add(&BASE64_STANDARD.encode(percent_decode_str(login).collect::<Vec<_>>()));
            }
            for pair in text[url.query.clone()].split('&') {
                let value = pair.split_once('=').map_or(pair, |(_, value)| value);
                if !is_plain_word(value) {
                    self.add(value);
                }
            }
        }
        for place in shapes::find(text, Origin::Config) {
            let is_query = urls.iter().any(|url| url.query == place);
            let secret = &text[place];
            if !is_query || !secret.split(['&', '=']).all(is_plain_word) {
                self.add(secret);
            }
            // The secret may be a part of what was found: `X` in `sh -c 'TOKEN=X probe'`, in
            // `-H 'Key: Scheme X'` and in `://X:anything@`.
            for (index, word) in secret.split([' ', ':', ';']).enumerate() {
                if guess::is_like_a_password(word) && !guess::is_harmless(word)
                    || index == 0 && !is_query && !is_plain_word(word)
                {
                    self.add(word);
                }
            }
        }
    }

    pub(super) fn add(&mut self, secret: &str) {
        // Text is searched line by line, and after its control characters are gone.
        for line in secret.split(char::is_control).map(str::trim) {
            let decoded = percent_decode_str(line).decode_utf8_lossy();
            let all = spellings(line).into_iter().chain(spellings(&decoded));
            for spelling in all.filter(|_| line.len() >= SHORTEST) {
                let start =
                    spelling.as_bytes().first_chunk().filter(|_| !HIDDEN.contains(&spelling));
                if let Some(&start) = start {
                    self.spellings.entry(start).or_default().insert(spelling);
                }
            }
        }
    }

    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        if self.is_empty() {
            return places;
        }
        for (at, start) in text.as_bytes().windows(SHORTEST).enumerate() {
            for spelling in self.spellings.get(start).into_iter().flatten() {
                let place = at..at + spelling.len();
                if text.as_bytes()[at..].starts_with(spelling.as_bytes())
                    && !(is_plain_word(spelling) && is_inside_a_word(text, &place))
                {
                    places.push(place);
                }
            }
        }
        places
    }
}

/// A short word or number, such as `json` or `2024`, which ordinary text may well hold.
pub(super) fn is_plain_word(value: &str) -> bool {
    let is_all = |class: fn(&u8) -> bool| value.as_bytes().iter().all(class);
    value.len() < SHORTEST_INSIDE_A_WORD
        && (is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit))
}

fn is_inside_a_word(text: &str, place: &Range<usize>) -> bool {
    text[..place.start].ends_with(char::is_alphanumeric)
        || text[place.end..].starts_with(char::is_alphanumeric)
}

/// As it is, and as a URL, a form, JSON, HTML and a shell's trace have it.
fn spellings(secret: &str) -> Vec<String> {
    if secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return vec![secret.to_owned()];
    }
    let in_url = utf8_percent_encode(secret, ESCAPED_IN_URLS).to_string();
    let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
    let in_html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    vec![
        secret.to_owned(),
        secret.replace(' ', "%20"),
        in_url.replace("%20", "+"),
        in_url.replace("%2F", "/"),
        in_url,
        with_unicode_escapes(&in_json, |c| !c.is_ascii()),
        with_unicode_escapes(&in_json, |c| "<>&".contains(c)),
        in_json.replace('/', "\\/"),
        in_json,
        in_html.replace('"', "&quot;"),
        secret.replace('\'', "'\\''"),
        secret.replace('\'', "\\'"),
    ]
}

/// Python's JSON escapes all but ASCII in this way, and Go's escapes HTML.
fn with_unicode_escapes(text: &str, is_escaped: fn(char) -> bool) -> String {
    let spell = |c: char| match is_escaped(c) {
        true => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        false => c.to_string(),
    };
    text.chars().map(spell).collect()
}
