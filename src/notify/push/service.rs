//! What each push service defines: how to build its request, and how to recognise that it accepted.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc2822;
use url::Url;

use crate::alert::{Receipt, Trigger};
use crate::base::redact::{self, Secrets};
use crate::base::text;
use crate::base::verdict::Verdict;
use crate::notify::message::Message;
use crate::sys::net::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use crate::sys::net::{Headers, Response, StatusCode};

const LONGEST_TITLE: usize = 250;

#[derive(Debug)]
pub struct Service {
    pub name: &'static str,
    /// A URL at one of these, or under it, needs no `service` key.
    pub domains: &'static [&'static str],
    /// An error says what the URL or the token lacks, and quotes neither.
    pub request: fn(Sending<'_>) -> anyhow::Result<Post>,
    /// Called for a 2xx reply. The status is not enough, since a login page gives a 2xx too.
    pub has_accepted: fn(&Answer) -> bool,
}

pub struct Sending<'a> {
    pub url: Url,
    pub token: Option<&'a str>,
    pub message: &'a Message,
    pub on: Trigger,
}

pub struct Post {
    pub url: Url,
    pub headers: Headers,
    pub body: String,
}

pub struct Answer {
    pub status: StatusCode,
    pub text: String,
    /// Null if the text is not JSON.
    pub json: Value,
}

#[derive(PartialEq, Eq)]
pub enum Urgency {
    Low,
    Normal,
    High,
}

impl Sending<'_> {
    pub fn title(&self) -> String {
        text::cut(&self.message.title, LONGEST_TITLE)
    }

    /// A test message is not sent silently, so that it shows whether a real alert would make a
    /// sound.
    pub fn urgency(&self) -> Urgency {
        match self.message.notification.worst() {
            worst if worst.is_critical() => Urgency::High,
            Verdict::Ok if !self.message.is_test => Urgency::Low,
            _ => Urgency::Normal,
        }
    }

    pub fn refuse_token(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.token.is_none(),
            "this service has its token in the URL: use url_file"
        );
        Ok(())
    }
}

impl Post {
    pub fn new(url: Url, content_type: &'static str, body: String) -> Self {
        let headers = Headers::from_iter([(CONTENT_TYPE, HeaderValue::from_static(content_type))]);
        Self { url, headers, body }
    }

    pub fn json(url: Url, body: impl ToString) -> Self {
        Self::new(url, "application/json", body.to_string())
    }
}

/// Lets the URL's path end in `last`, unless it does already.
pub fn end_path_with(url: &mut Url, last: &str) {
    let path = url.path().trim_end_matches('/');
    let start = path.strip_suffix(&format!("/{last}")).unwrap_or(path);
    url.set_path(&format!("{start}/{last}"));
}

pub fn drop_from_query(url: &mut Url, names: &[&str]) {
    let mut pairs: Vec<_> = url.query_pairs().into_owned().collect();
    pairs.retain(|(name, _)| !names.contains(&name.as_str()));
    url.query_pairs_mut().clear().extend_pairs(pairs);
}

/// The length in UTF-16 units, where an emoji is two. No service counts a text as longer than that.
pub fn utf16_length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The JSON fields in which services say what was wrong, the most detailed first.
const COMPLAINTS: [&str; 4] = ["errorDescription", "description", "message", "error"];
/// Where Discord and Telegram say how many seconds to wait.
const WAITS: [&str; 2] = ["/retry_after", "/parameters/retry_after"];
const LONGEST_COMPLAINT: usize = 300;

/// Turns a service's reply into a receipt: accepted, or failed and why.
pub fn receipt(service: &Service, mut response: Response, url_parts: &Secrets) -> Receipt {
    let (status, words) = (response.status, response.status_words());
    let text = match response.read_body() {
        Ok(body) => text::decode(&body.bytes),
        Err(failure) if status.is_success() => return Receipt::failed(failure),
        Err(_) => String::new(),
    };
    let answer = Answer { status, json: serde_json::from_str(&text).unwrap_or_default(), text };
    let cause = if status.is_redirection() {
        format!("it answered with {words}, and a redirect is not followed")
    } else if status == StatusCode::UNAUTHORIZED {
        format!("it answered with {words}, so check the token in its token_file or URL")
    } else if !status.is_success() {
        format!("it answered with {words}")
    } else if (service.has_accepted)(&answer) {
        return Receipt::Accepted(None);
    } else {
        format!("it answered with {words}, but that is not how {} confirms a message", service.name)
    };
    let wait = || wait_asked(response.header(&RETRY_AFTER).as_deref(), &answer.json);
    let complaint = redact::line_without(url_parts, complaint(&answer));
    Receipt::Failed {
        cause,
        detail: text::cut(&complaint, LONGEST_COMPLAINT),
        retry_after: (status == StatusCode::TOO_MANY_REQUESTS).then(wait).flatten(),
        may_have_arrived: true,
    }
}

fn complaint(answer: &Answer) -> &str {
    let is_a_page = answer.text.trim_start().starts_with('<');
    let field = COMPLAINTS.iter().find_map(|key| answer.json[key].as_str());
    field.unwrap_or(if is_a_page { "the answer is a web page" } else { &answer.text })
}

/// The body comes first, since Discord's header may count milliseconds.
fn wait_asked(header: Option<&str>, body: &Value) -> Option<Duration> {
    let date = header.and_then(|text| OffsetDateTime::parse(text, &Rfc2822).ok());
    let until = date.and_then(|date| SystemTime::from(date).duration_since(SystemTime::now()).ok());
    let in_body = WAITS.iter().filter_map(|pointer| body.pointer(pointer)?.as_f64());
    let seconds = in_body.chain(header.and_then(|text| text.parse().ok())).find(|&it| it > 0.0);
    seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)).or(until)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wait_is_read_wherever_a_service_puts_it() {
        let seconds = |header, body| wait_asked(header, &body).map(|wait| wait.as_secs_f64());
        assert_eq!(seconds(Some("120"), Value::Null), Some(120.0));
        assert_eq!(seconds(Some("1500"), json!({ "retry_after": 1.5 })), Some(1.5));
        assert_eq!(seconds(None, json!({ "parameters": { "retry_after": 35 } })), Some(35.0));
        for far_off in ["Fri, 01 Jan 2500 00:00:00 GMT", "1e99"] {
            assert!(seconds(Some(far_off), Value::Null) > Some(1e9), "{far_off}");
        }
        for no_wait in ["Sun, 06 Nov 1994 08:49:37 GMT", "-5", "NaN", "soon"] {
            assert_eq!(seconds(Some(no_wait), Value::Null), None, "{no_wait}");
        }
    }
}
