//! An incoming webhook: <https://docs.slack.dev/messaging/formatting-message-text/>

use serde_json::json;

use super::fit::fit;
use super::service::{Post, Sending, Service, utf16_length};

pub const SERVICE: Service = Service {
    name: "slack",
    domains: &["hooks.slack.com"],
    request,
    has_accepted: |answer| answer.text.trim() == "ok",
};

/// A longer message may be split into several.
const MOST_CHARACTERS: usize = 4000;

fn request(sending: Sending<'_>) -> anyhow::Result<Post> {
    sending.refuse_token()?;
    let text = fit(sending.message, |text| utf16_length(&escape(text)) <= MOST_CHARACTERS);
    let body = json!({ "text": escape(&text), "mrkdwn": false, "unfurl_links": false });
    Ok(Post::json(sending.url, body))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
