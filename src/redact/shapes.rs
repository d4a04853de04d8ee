//! Finds secrets by what stands around them, such as `TOKEN=…` or `--password …`. [`find`] adds
//! those in URLs, and tokens with a well-known start.
//!
//! Every reason of every run comes through here, so there are no regular expressions to compile.
//! The time is linear in the length of an output: a value is judged by its start alone, and the
//! search goes on after its end.

use std::ops::Range;

use super::guess::{self, Name, is_among, is_expansion};
use super::{HIDDEN, Origin, WORD_QUOTE, tokens, urls};

const QUOTES: [char; 3] = ['"', '\'', WORD_QUOTE];
const SHELL_OPERATORS: [char; 6] = [';', '&', '|', ')', '<', '>'];
const SCHEMES: &[&str] = &["bearer", "basic", "token", "bot", "apikey", "negotiate"];
/// Their values are common words, which must not vanish from every reason.
#[rustfmt::skip]
const PLAIN_HEADERS: &[&str] = &[
    "accept", "accept-encoding", "accept-language", "cache-control", "content-type", "host",
    "origin", "user-agent",
];
/// Bytes at the start of a value that it is judged by.
const JUDGED_BYTES: usize = 48;

pub(super) fn find(text: &str, origin: Origin) -> Vec<Range<usize>> {
    let mut places: Vec<_> = urls::find(text).flat_map(|url| url.secrets(text, origin)).collect();
    places.extend(tokens::find(text));
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let mut scan =
        Scan { text, origin, program: Program::Unknown, is_trace: text.starts_with('+') };
    let mut at = 0;
    while at < text.len() {
        let length = text.as_bytes()[at..].iter().take_while(|byte| is_in_name(byte)).count();
        if length == 0 {
            if matches!(text.as_bytes()[at..], [b'|' | b';' | b'&', b' ', ..] | [b'\n', ..])
                && !text[..at].ends_with('\\')
            {
                scan.program = Program::Unknown;
            }
            if let [b'\n', next, ..] = text.as_bytes()[at..] {
                scan.is_trace = next == b'+';
            }
            at += 1;
            continue;
        }
        let name = at..at + length;
        at = name.end;
        if let Some(place) = scan.secret_after(name).filter(|place| !place.is_empty()) {
            // In a config one value may hold another: `sh -c 'A_TOKEN=x B_TOKEN=y probe'`.
            if origin == Origin::Output {
                at = place.end;
            }
            places.push(place);
        }
    }
    places
}

pub(super) fn is_plain_header(name: &str) -> bool {
    is_among(PLAIN_HEADERS, name.trim())
}

struct Scan<'a> {
    text: &'a str,
    origin: Origin,
    /// The program of the command that the search is in.
    program: Program,
    /// Whether this line is a command that `set -x` printed, and so no sentence.
    is_trace: bool,
}

/// What a one-letter flag means depends on the program.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Program {
    /// In a config, its `-u` and `-H` are read as curl's.
    Unknown,
    Curl,
    Mysql,
    /// It takes a password after this flag.
    WithPasswordFlag(&'static str),
    /// Its `-u` or `-H` may be followed by `host:path` or `user:group`, which is no secret.
    WithoutPasswordFlag,
}

impl Program {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "curl" => Self::Curl,
            "mysql" | "mysqldump" | "mysqladmin" | "mariadb" | "mariadb-dump" => Self::Mysql,
            "sshpass" => Self::WithPasswordFlag("-p"),
            "redis-cli" => Self::WithPasswordFlag("-a"),
            "rsync" | "rclone" | "docker" | "podman" | "ssh" => Self::WithoutPasswordFlag,
            _ => return None,
        })
    }
}

/// Where a value starts, and the quote that will end it.
#[derive(Clone, Copy)]
struct Value {
    start: usize,
    quote: Option<char>,
}

impl Scan<'_> {
    fn secret_after(&mut self, place: Range<usize>) -> Option<Range<usize>> {
        let (name, rest) = (&self.text[place.clone()], &self.text[place.end..]);
        // A word of a URL or a header is no program: `https://docker.example.org/`.
        if rest.starts_with([' ', WORD_QUOTE]) {
            self.program = Program::named(name).unwrap_or(self.program);
        }
        // The name may be in quotes, which may be escaped: `{\"token\": …`.
        let unquoted = rest.strip_prefix('\\').unwrap_or(rest).strip_prefix(['"', '\'']);
        let sign = unquoted.unwrap_or(rest).trim_start_matches(' ');
        let outer_quote = self.text[..place.start].chars().next_back().filter(is_quote);
        if name.starts_with('-') {
            let value = match rest.strip_prefix('=') {
                Some(_) => self.value_at(place.end + 1, outer_quote),
                None => self.next_word(place.end),
            };
            self.after_flag(place, value)
        } else if sign.starts_with(['=', ':']) {
            let is_assignment = rest.starts_with('=');
            let after_sign = match is_assignment {
                true => &sign[1..],
                false => sign[1..].trim_start_matches([' ', '>']),
            };
            let outer_quote = outer_quote.filter(|_| unquoted.is_none());
            let value = self.value_at(self.text.len() - after_sign.len(), outer_quote);
            let is_quoted = value.quote.is_some() && outer_quote.is_none();
            let is_field = is_quoted && (unquoted.is_some() || sign.starts_with('='));
            self.after_name(place, value, is_assignment || is_field)
        } else if name.eq_ignore_ascii_case("bearer") && rest.starts_with(' ') {
            self.take(Value { start: place.end + 1, quote: None }, false)
        } else {
            None
        }
    }

    /// `NAME=value`, `"name": "value"` and `Name: value`. The last may as well be a sentence, as in
    /// `invalid token: expired`, and then `is_data` is false.
    fn after_name(&self, place: Range<usize>, value: Value, is_data: bool) -> Option<Range<usize>> {
        let name = &self.text[place.clone()];
        if is_among(&["authorization", "proxy-authorization", "http_authorization"], name) {
            return self.authorization(value, is_data || name.starts_with(char::is_uppercase));
        }
        if is_among(&["cookie", "set-cookie"], name) && self.start_of(value).contains('=') {
            return self.take(Value { quote: value.quote.or(Some('\n')), ..value }, true);
        }
        // Go's MySQL driver takes `user:password@tcp(host)/database`.
        if let Some((password, _)) = self.start_of(value).rsplit_once("@tcp(") {
            return Some(value.start..value.start + password.len());
        }
        let is_certain = match guess::name(name) {
            Name::Ordinary => return None,
            Name::Ambiguous => is_data && self.origin == Origin::Config,
            Name::Secret => is_data,
        };
        let is_in_query = self.text[..place.start].ends_with(['?', '&']);
        // dash traces `PASSWORD='a b'` without its quotes, so any word of the line may be a part.
        let before = &self.text[..place.start];
        let is_traced = is_data && before.strip_suffix("export ").unwrap_or(before).ends_with("+ ");
        let is_quoted = value.quote.is_some();
        let value = Value { quote: value.quote.or(is_traced.then_some('\n')), ..value };
        let secret = self.take_until(value, is_certain, |c| is_in_query && c == '&')?;
        // Short values are counts and switches, as in `PASS=12 FAIL=0`.
        (secret.len() >= 4 || self.origin == Origin::Config || is_quoted).then_some(secret)
    }

    fn authorization(&self, value: Value, is_header: bool) -> Option<Range<usize>> {
        let first_word = self.start_of(value);
        if is_among(SCHEMES, first_word)
            && self.text[value.start + first_word.len()..].starts_with(' ')
        {
            return self
                .take(Value { start: value.start + first_word.len() + 1, quote: None }, true);
        }
        // An unknown scheme may have several words after it.
        let is_secret = is_header && !first_word.is_empty();
        self.take(Value { quote: value.quote.or(is_secret.then_some('\n')), ..value }, is_secret)
    }

    fn after_flag(&self, place: Range<usize>, value: Value) -> Option<Range<usize>> {
        let flag = &self.text[place.clone()];
        let ends_in = |letter| !flag.starts_with("--") && flag.ends_with(letter);
        let is_curl = self.program == Program::Curl;
        let may_be_curl =
            is_curl || self.program == Program::Unknown && self.origin == Origin::Config;
        if may_be_curl && (flag == "-u" || flag == "--user" || flag == "--proxy-user")
            || is_curl && ends_in('u')
        {
            let (_, password) = self.after_colon(value)?;
            let is_path_or_group =
                |word: &str| word.starts_with('/') || word.parse::<u16>().is_ok();
            let is_login = is_curl || !is_path_or_group(self.start_of(password));
            self.take(password, true).filter(|_| is_login)
        } else if self.origin == Origin::Config
            && (flag == "--header" || may_be_curl && ends_in('H'))
        {
            let (name, value) = self.after_colon(value)?;
            let is_address = self.text[value.start..].starts_with("//");
            let is_handled = is_plain_header(name) || name.eq_ignore_ascii_case("authorization");
            self.take(value, true).filter(|_| !is_address && !is_handled)
        } else if is_curl && flag == "-b" && self.start_of(value).contains('=') {
            self.take(value, true)
        } else if self.program == Program::Mysql && flag.starts_with("-p") && flag.len() > 2 {
            self.take(Value { start: place.start + 2, quote: None }, true)
        } else if matches!(self.program, Program::WithPasswordFlag(its) if its == flag) {
            self.take(value, true)
        } else {
            let has_sign = self.text[place.end..].starts_with('=');
            let is_certain = match guess::name(flag) {
                Name::Ordinary => return None,
                Name::Ambiguous => self.origin == Origin::Config,
                Name::Secret => self.origin == Origin::Config || has_sign || self.is_trace,
            };
            let is_next_flag = !has_sign && self.text[value.start..].starts_with('-');
            if is_next_flag { None } else { self.take(value, is_certain) }
        }
    }

    /// The argument after a flag, in `--token X` or in `['--token', 'X']`.
    fn next_word(&self, flag_end: usize) -> Value {
        let rest = &self.text[flag_end..];
        let rest = rest.strip_prefix(QUOTES).map_or(rest, |it| it.strip_prefix(',').unwrap_or(it));
        let word = rest.trim_start_matches(' ');
        // With no gap the flag is a part of some other word, such as `--key.pem`.
        let is_apart = word.len() < rest.len() || rest.starts_with(QUOTES);
        self.value_at(self.text.len() - if is_apart { word.len() } else { 0 }, None)
    }

    /// Splits `user:password` or `Header: value`.
    fn after_colon(&self, value: Value) -> Option<(&str, Value)> {
        let (name, _) = self.start_of(value).split_once(':')?;
        let rest = self.text[value.start + name.len() + 1..].trim_start_matches(' ');
        Some((name, Value { start: self.text.len() - rest.len(), ..value }))
    }

    /// `outer_quote` is one that opened before the name, as in `'TOKEN=a b'`.
    fn value_at(&self, start: usize, outer_quote: Option<char>) -> Value {
        let rest = &self.text[start..];
        let unescaped = rest.strip_prefix('\\').unwrap_or(rest);
        match unescaped.chars().next().filter(|c| is_quote(c) && Some(*c) != outer_quote) {
            Some(quote) => {
                Value { start: self.text.len() - unescaped.len() + 1, quote: Some(quote) }
            }
            None => Value { start, quote: outer_quote },
        }
    }

    /// The first word of a value, or as much of it as is judged.
    fn start_of(&self, value: Value) -> &str {
        let rest = &self.text[value.start..];
        let is_end = |&(at, c): &(usize, char)| at >= JUDGED_BYTES || ends_word(c);
        &rest[..rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at)]
    }

    fn take(&self, value: Value, is_certain: bool) -> Option<Range<usize>> {
        self.take_until(value, is_certain, |_| false)
    }

    /// The whole value, if it is a secret. Unless `is_certain`, it must look like one.
    fn take_until(
        &self,
        value: Value,
        is_certain: bool,
        also_ends: impl Fn(char) -> bool,
    ) -> Option<Range<usize>> {
        let start = self.start_of(value);
        let is_doubtful = !is_certain && !guess::is_like_a_password(start);
        let is_harmless = guess::is_harmless(start.trim_end_matches([',', ';']));
        if is_doubtful || is_harmless || start.starts_with(HIDDEN) || is_expansion(start) {
            return None;
        }
        let rest = &self.text[value.start..];
        let secret = match value.quote {
            Some(quote) => until_quote(rest, quote, self.text[..value.start].ends_with("\\\"")),
            None => {
                let is_operator = |c| self.origin == Origin::Config && SHELL_OPERATORS.contains(&c);
                let word = rest.split(|c| ends_word(c) || is_operator(c) || also_ends(c)).next()?;
                word.trim_end_matches([',', ';', ')', '\\'])
            }
        };
        Some(value.start..value.start + secret.len())
    }
}

fn is_quote(c: &char) -> bool {
    QUOTES.contains(c)
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || is_quote(&c)
}

/// Up to the closing quote, or to the end of the line if there is none.
fn until_quote(rest: &str, quote: char, is_quote_escaped: bool) -> &str {
    let mut is_escaped = false;
    for (at, c) in rest.char_indices() {
        if c == quote && is_escaped && is_quote_escaped {
            return &rest[..at - 1];
        } else if c == quote && !is_escaped || c == '\n' || c == WORD_QUOTE {
            return &rest[..at];
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    rest
}
