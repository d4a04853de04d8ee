//! Whether a name or a value looks like a secret's.

/// A word that ends in one of these names a secret, as in `PGPASSWORD` or `SECRET_KEY_BASE`.
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &[
    "token", "secret", "password", "passwd", "passphrase", "apikey", "authkey", "credential",
    "credentials", "sshpass", "dbpass",
];
/// These name a secret only as the last word: `API_KEY` does, and `KEY_REPEAT` does not.
const LAST_WORDS: &[&str] = &["key", "pass", "pwd", "pw", "auth", "pat", "sig", "cookie", "bearer"];
/// Before one of [`LAST_WORDS`] these make it harmless, as in `primary_key`.
#[rustfmt::skip]
const HARMLESS_BEFORE: &[&str] = &[
    "public", "pub", "primary", "foreign", "sort", "cache", "partition", "host", "first", "second",
];
/// A name that ends in one of these is about a secret, and holds none: `RESTIC_PASSWORD_FILE`.
#[rustfmt::skip]
const HARMLESS_ENDS: &[&str] = &[
    "file", "files", "path", "dir", "command", "cmd", "sock", "socket", "stdin", "fd", "env", "id",
    "name", "type", "url", "uri", "endpoint", "length", "count", "size", "limit", "ttl", "expiry",
    "timeout", "policy",
];
/// Switches such as `--no-password` take no value.
const SWITCH_STARTS: &[&str] = &["no", "ask", "prompt", "skip", "use"];
#[rustfmt::skip]
const TOP_FOLDERS: &[&str] = &[
    "etc", "home", "root", "run", "var", "usr", "opt", "srv", "tmp", "mnt", "media", "dev", "proc",
    "nix",
];
#[rustfmt::skip]
const NOT_SECRETS: &[&str] = &[
    "true", "false", "none", "null", "unset", "undefined", "auto", "default", "enabled", "disabled",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Name {
    Ordinary,
    /// A lone `key` or `pass`, which as often names a row's key or a test's result.
    Ambiguous,
    Secret,
}

pub(super) fn is_among(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Judges the name of a variable, a flag, a header or a field.
pub(super) fn name(name: &str) -> Name {
    let words = words_of(name);
    let Some((last, before)) = words.split_last() else { return Name::Ordinary };
    let names_secret = |word: &&str| {
        let end = |length| word.get(word.len().saturating_sub(length)..).unwrap_or_default();
        SECRET_WORDS.iter().any(|known| known.eq_ignore_ascii_case(end(known.len())))
    };
    let kind = if words.iter().any(names_secret) {
        Name::Secret
    } else if !is_among(LAST_WORDS, last) || name == "PWD" {
        return Name::Ordinary;
    } else if before.is_empty() && name.contains(char::is_lowercase) {
        Name::Ambiguous
    } else {
        Name::Secret
    };
    let is_harmless = is_among(HARMLESS_ENDS, last)
        || is_among(SWITCH_STARTS, words[0])
        || before.last().is_some_and(|word| is_among(HARMLESS_BEFORE, word));
    if is_harmless { Name::Ordinary } else { kind }
}

/// `X-Api-Key`, `API_KEY_2` and `apiKey` all end in the words `api` and `key`.
fn words_of(name: &str) -> Vec<&str> {
    let is_one_word = |a: &u8, b: &u8| {
        let starts_word = a.is_ascii_lowercase() && b.is_ascii_uppercase();
        a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && !starts_word
    };
    let words = name.as_bytes().chunk_by(is_one_word).filter(|word| word[0].is_ascii_alphabetic());
    words.filter_map(|word| str::from_utf8(word).ok()).collect()
}

/// A path or a setting, which is no secret whatever its name: `SSH_KEY=~/.ssh/id`, `AUTH=none`.
pub(super) fn is_harmless(value: &str) -> bool {
    let top_folder = value.strip_prefix('/').and_then(|path| path.split('/').next());
    top_folder.is_some_and(|folder| is_among(TOP_FOLDERS, folder))
        || ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || is_among(NOT_SECRETS, value)
}

/// Unlike a word of a sentence, a number or a date: `hunter2`, but not `expired`.
pub(super) fn is_like_a_password(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_date = value.get(..5).is_some_and(|year| year.starts_with("20") && year.ends_with('-'));
    let is_mixed = value.len() >= 6 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic);
    (is_mixed && !is_date) || is_like_a_token(value)
}

/// Made by a machine: a UUID or `bot123456:AAH…`, but not `healthz-v2` or `debian-12.5-amd64.iso`.
pub(super) fn is_like_a_token(value: &str) -> bool {
    let bytes = value.as_bytes();
    let has = |class: fn(&u8) -> bool| bytes.iter().any(class);
    let is_change = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    };
    let is_jumbled = bytes.windows(2).filter(is_change).count() >= 5;
    let has_long_run = bytes
        .split(|byte| !byte.is_ascii_alphanumeric())
        .any(|run| run.len() >= if run.iter().any(u8::is_ascii_digit) { 16 } else { 24 });
    let has_every_class =
        has(u8::is_ascii_digit) && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    let is_uuid = bytes.len() >= 32 && bytes.iter().all(|&it| it.is_ascii_hexdigit() || it == b'-');
    let bot_number = value.strip_prefix("bot").and_then(|rest| rest.split_once(':'));
    (bytes.len() >= 10 && is_jumbled)
        || (bytes.len() >= 20 && has_every_class)
        || has_long_run
        || is_uuid
        || bot_number.is_some_and(|(number, _)| number.parse::<u64>().is_ok())
}

/// `$TOKEN` and `$(cat file)` say where a secret is, and are none themselves.
pub(super) fn is_expansion(word: &str) -> bool {
    let is_variable = |name: &str| {
        let name = name.trim_end_matches(|c: char| c.is_ascii_punctuation());
        name.starts_with(char::is_alphabetic)
            && (name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
                || name.chars().all(|c| c.is_ascii_lowercase() || c == '_'))
    };
    word.starts_with('`')
        || word.strip_prefix('$').is_some_and(|it| it.starts_with(['(', '{']) || is_variable(it))
}
