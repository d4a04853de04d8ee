//! Finds the URLs in a text, and which of their parts are secrets.

use std::ops::Range;

use super::guess::{self, is_expansion};
use super::{Origin, WORD_QUOTE};

/// Where the parts of a URL are in a text. A part that it lacks is empty.
pub(super) struct UrlParts {
    pub login: Range<usize>,
    pub host_and_path: Range<usize>,
    pub query: Range<usize>,
}

pub(super) fn find(text: &str) -> impl Iterator<Item = UrlParts> {
    let mut starts = memchr::memmem::find_iter(text.as_bytes(), "://").peekable();
    std::iter::from_fn(move || {
        let start = starts.next()? + "://".len();
        let url = &text[start..starts.peek().copied().unwrap_or(text.len())];
        let url = url.split(|c: char| c.is_whitespace() || c == '"' || c == WORD_QUOTE).next()?;
        let login = login_of(url);
        let host = if login.is_empty() { 0 } else { login.len() + 1 };
        let rest = url[host..].split(['\'', '<', '>', '`']).next()?;
        let rest = rest.trim_end_matches([')', ',', ';', '.', ':', '\\']);
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (host, end) = (start + host, start + host + rest.len());
        Some(UrlParts {
            login: start..start + login.len(),
            host_and_path: host..host + path.len(),
            query: end - query.len()..end,
        })
    })
}

/// People leave `/` and `@` unescaped in a password, which is often why the program failed.
fn login_of(url: &str) -> &str {
    let authority = url.split('/').next().unwrap_or_default();
    if let Some((login, _)) = authority.rsplit_once('@') {
        // After a slash, an `@` starts a name in the path, such as `/@team`.
        let longer =
            url.rsplit_once('@').filter(|(it, _)| login.contains(':') && !it.ends_with('/'));
        return longer.map_or(login, |(longer, _)| longer);
    }
    let is_port = |text: &str| text.is_empty() || text.parse::<u16>().is_ok();
    match (authority.rsplit_once(':'), url.split_once('@')) {
        (Some((_, end)), Some((login, _))) if !is_port(end) && !url.starts_with('[') => login,
        _ => "",
    }
}

impl UrlParts {
    pub fn secrets(&self, text: &str, origin: Origin) -> Vec<Range<usize>> {
        let login = &text[self.login.clone()];
        let mut places = vec![match login.split_once(':') {
            Some((user, _)) if guess::is_like_a_token(user) => self.login.clone(),
            Some((user, _)) => self.login.start + user.len() + 1..self.login.end,
            None if guess::is_like_a_token(login) => self.login.clone(),
            None => 0..0,
        }];
        if origin == Origin::Config {
            places.push(self.query.clone());
        }
        // A program's output often has a commit or a digest in a path, and a person needs to see it.
        let is_id =
            |word: &str| origin == Origin::Output && word.bytes().all(|it| it.is_ascii_hexdigit());
        let is_token = |word: &str| guess::is_like_a_token(word) && !is_id(word);
        places.extend(self.segments(text).filter(|it| is_token(&text[it.clone()])));
        // Apprise puts a token where the host belongs, as in `tgram://123:TOKEN/chat`.
        let host = text[self.host_and_path.clone()].split('/').next().unwrap_or_default();
        if origin == Origin::Config && !host.contains(['.', '[']) && is_token(host) {
            places.push(self.host_and_path.start..self.host_and_path.start + host.len());
        }
        places.retain(|place| !place.is_empty() && !is_expansion(&text[place.clone()]));
        places
    }

    /// The segments of the path.
    pub fn segments(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let mut start = self.host_and_path.start;
        let place = move |segment: &str| {
            start += segment.len() + 1;
            start - segment.len() - 1..start - 1
        };
        text[self.host_and_path.clone()].split('/').map(place).skip(1)
    }
}
