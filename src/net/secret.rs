//! Secrets: reading one from its file, and keeping them out of words that a server sends back.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Context, bail};
use percent_encoding::percent_decode_str;
use url::Url;

use super::http::Headers;
use crate::os::files::{self, MIB};
use crate::text::{self, CUT_MARK};

const HIDDEN: &str = "[hidden]";
/// To hide anything shorter would shred the text, and the gaps would spell it out.
const SHORTEST_SECRET: usize = 4;
/// A shorter piece of a URL is a plain word, such as `json` or `true`.
const SHORTEST_PIECE: usize = 8;

/// The one line of a file, without the space around it.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let shown = path.display();
    let bytes = files::read(path, MIB)?.with_context(|| format!("{shown} is missing"))?;
    match text::decode(&bytes).trim() {
        "" => bail!("{shown} is empty"),
        line if line.contains(char::is_control) => bail!("{shown} must hold one line of UTF-8"),
        line => Ok(line.to_owned()),
    }
}

pub struct Secrets(Vec<String>);

impl Secrets {
    /// The URL's password and query, and the values of the headers.
    pub fn of(url: &Url, headers: &Headers) -> Self {
        let mut secrets = Self(Vec::new());
        url.password().into_iter().chain(url.query()).for_each(|part| secrets.add(part));
        let values = url
            .query()
            .unwrap_or_default()
            .split('&')
            .map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        values.filter(|value| value.len() >= SHORTEST_PIECE).for_each(|value| secrets.add(value));
        for value in headers.values() {
            let value = text::decode(value.as_bytes());
            secrets.add(&value);
            // What follows a scheme such as `Bearer`.
            secrets.add(value.rsplit(' ').next().unwrap_or_default());
        }
        secrets
    }

    /// The same, and the rest of the URL, for one that is a secret as a whole.
    pub fn of_whole(url: &Url, headers: &Headers, token: Option<&str>) -> Self {
        let mut secrets = Self::of(url, headers);
        let parts = [url.path(), url.username()].into_iter().chain(url.host_str()).chain(token);
        parts.chain(url.path().split('/')).for_each(|part| secrets.add(part));
        secrets
    }

    /// As it is, as a server would decode it, and as JSON would spell that.
    fn add(&mut self, secret: &str) {
        let decoded = percent_decode_str(secret).decode_utf8_lossy().into_owned();
        let in_json = decoded.replace('\\', "\\\\").replace('"', "\\\"");
        let forms = [secret.to_owned(), in_json.replace('/', "\\/"), in_json, decoded];
        self.0.extend(forms.into_iter().filter(|form| form.len() >= SHORTEST_SECRET));
        self.0.sort_by_key(|form| Reverse(form.len()));
    }

    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, HIDDEN);
        }
        // A quotation may have been cut in the middle of one.
        if text.contains(CUT_MARK) {
            for secret in &self.0 {
                for (end, _) in secret.char_indices().skip(SHORTEST_SECRET) {
                    let start = format!("{}{CUT_MARK}", &secret[..end]);
                    text = text.replace(&start, &format!("{HIDDEN}{CUT_MARK}"));
                }
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use ureq::http::header::AUTHORIZATION;

    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_is_echoed() {
        let url = Url::parse("http://me:p%40ss%2F@a.test/?key=long-value&as=json").unwrap();
        let headers = Headers::from_iter([(AUTHORIZATION, "Bearer tk_abcdef".try_into().unwrap())]);
        let secrets = Secrets::of(&url, &headers);
        for (echo, shown) in [
            ("p%40ss%2F p@ss/ p@ss\\/", "[hidden] [hidden] [hidden]"),
            ("GET /?key=long-value&as=json", "GET /?[hidden]"),
            ("long-value is no json", "[hidden] is no json"),
            ("bad token tk_abcdef", "bad token [hidden]"),
            ("bad token tk_abc… [cut]", "bad token [hidden]… [cut]"),
        ] {
            assert_eq!(secrets.hide(echo), shown);
        }
    }
}
