//! A message as JSON, for a hook's standard input and the `json` service.

use serde::Serialize;

use super::{Message, News, Trigger};

#[derive(Serialize)]
struct Payload<'a> {
    verdict: &'a str,
    host: &'a str,
    message: &'a str,
    on: Trigger,
    test: bool,
    #[serde(flatten)]
    news: &'a News,
}

/// One line.
pub(super) fn json(message: &Message, on: Trigger) -> serde_json::Result<String> {
    let Message { news, host, is_test, text, .. } = message;
    let payload =
        Payload { verdict: news.verdict_word(), host, message: text, on, test: *is_test, news };
    Ok(serde_json::to_string(&payload)? + "\n")
}
