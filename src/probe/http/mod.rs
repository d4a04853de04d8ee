//! A URL, judged by its status and, if asked, by its content.

mod keys;

use std::path::{Path, PathBuf};
use std::time::Duration;

use url::Url;

use super::attempt::{Attempt, Finding};
use super::format::{self, Content, Ending};
use super::kind::{Kind, Probe, ReadProbe};
use super::remote;
use crate::keys::{Section, values};
use crate::net::header::AUTHORIZATION;
use crate::net::{self, BODY_LIMIT, Body, CA_FILE, Failure, Headers, Response, StatusCode, secret};
use crate::redact;
use crate::verdict::{Reading, Reasons, Verdict};
use keys::{CONTAINS, HEADERS, HTTP, STATUS, TOKEN_FILE};

pub const KIND: Kind = Kind {
    key: HTTP,
    options: &[&[STATUS, CONTAINS, HEADERS, TOKEN_FILE, CA_FILE], format::KEYS],
    read,
};

#[derive(Debug)]
struct Http {
    url: Url,
    /// With none, any 2xx is OK.
    statuses: Vec<StatusCode>,
    contains: Option<String>,
    content: Option<Content>,
    headers: Headers,
    token_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
}

fn read(section: &mut Section<'_>, home: &Path) -> ReadProbe {
    Ok(Box::new(Http {
        url: section.require(&HTTP, |item| net::parse_url(&values::string(item)?))?,
        statuses: section.take(&STATUS, keys::statuses)?.unwrap_or_default(),
        contains: section.take(&CONTAINS, values::string)?,
        headers: section.take(&HEADERS, keys::headers)?.unwrap_or_default(),
        token_file: section.take(&TOKEN_FILE, |item| values::path(item, home))?,
        ca_file: section.take(&CA_FILE, |item| values::path(item, home))?,
        content: Content::read(section)?,
    }))
}

impl Probe for Http {
    fn observe(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let headers = self.headers_to_send()?;
        let shown = |url: &Url| redact::url(&net::shown(url));
        let mut target = shown(&self.url);
        let result = remote::client(attempt, self.ca_file.as_deref())
            .get(&self.url, &headers, &self.statuses, |next| {
                target = format!("{}, redirected to {}", shown(&self.url), shown(next));
            })
            .and_then(|response| self.judge(response, &target));
        remote::conclude(&target, result, attempt.deadline)
    }

    fn time_to_end(&self) -> Duration {
        remote::TIME_TO_END
    }
}

impl Http {
    fn headers_to_send(&self) -> anyhow::Result<Headers> {
        let mut headers = self.headers.clone();
        if let Some(file) = &self.token_file {
            headers.insert(AUTHORIZATION, net::bearer(&secret::read(file)?)?);
        } else if let Some(login) = net::authorization(&self.url) {
            headers.entry(AUTHORIZATION).or_insert(login);
        }
        Ok(headers)
    }

    fn judge(&self, mut response: Response, target: &str) -> Result<Reading, Failure> {
        let (status, is_good) = (response.status_words(), self.is_good(response.status));
        let say = |verdict, words: &str| Reading::new(verdict, format!("{words} ({target})"));
        if !is_good && self.content.is_none() {
            return Ok(say(Verdict::Down, &format!("{status}{}", self.instead_of())));
        }
        // Even where the status would do: a page that stalls or breaks off is not served.
        let body = response.read_body()?;
        if let Some((verdict, fault)) = self.fault_in(&body, &response) {
            return Ok(say(verdict, &format!("{fault}, with {status}")));
        }
        let Some(content) = &self.content else { return Ok(say(Verdict::Ok, &status)) };
        let reading = content.judge(&body.bytes, &Ending::new(is_good, &status));
        let mut reasons: Vec<_> = reading.reasons.iter().map(str::to_owned).collect();
        if !is_good && !reasons.iter().any(|reason| reason.contains(&status)) || reasons.is_empty()
        {
            reasons.push(format!("{status} ({target})"));
        }
        Ok(Reading { reasons: Reasons::new(reasons), ..reading })
    }

    fn is_good(&self, status: StatusCode) -> bool {
        if self.statuses.is_empty() { status.is_success() } else { self.statuses.contains(&status) }
    }

    fn instead_of(&self) -> String {
        let wanted: Vec<_> = self.statuses.iter().map(StatusCode::as_str).collect();
        if wanted.is_empty() { String::new() } else { format!(", not {}", wanted.join(" or ")) }
    }

    /// What keeps the body from being OK, whatever its format would say.
    fn fault_in(&self, body: &Body, response: &Response) -> Option<(Verdict, String)> {
        let is_in_body = |text: &str| memchr::memmem::find(&body.bytes, text.as_bytes()).is_some();
        // Under a bad status, the format's reasons say more than that a text is missing.
        let wanted = self.contains.as_deref().filter(|_| self.is_good(response.status));
        let lacking = wanted.filter(|text| !is_in_body(text));
        if lacking.is_none() && self.content.is_none() {
            return None;
        }
        let unreadable = |cause| Some((Verdict::Unparseable, cause));
        if let Some(encoding) = response.unknown_encoding() {
            return unreadable(format!("the content is packed with {encoding}, not gzip"));
        }
        if !body.is_whole {
            let limit = BODY_LIMIT >> 20;
            return unreadable(format!("a verdict needs content past the limit of {limit} MiB"));
        }
        lacking.map(|text| (Verdict::Down, format!("the content lacks \"{text}\"")))
    }
}
