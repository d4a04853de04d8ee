//! One request and its response.

use std::io::Read;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::header::{CACHE_CONTROL, CONNECTION, CONTENT_ENCODING, HeaderName, LOCATION};
use ureq::http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use url::{Position, Url};

use super::address::is_web;
use super::failure::{Failure, Step};
use super::transport::{self, Route};
use crate::os::files::MIB;
use crate::text;

/// Counted after gzip is undone.
pub const BODY_LIMIT: u64 = MIB;

pub type Headers = HeaderMap;

pub struct Response {
    pub status: StatusCode,
    url: Url,
    /// A proxy saw the request, and so may be what answered.
    is_relayed: bool,
    headers: Headers,
    body: ureq::Body,
}

pub struct Body {
    pub bytes: Vec<u8>,
    /// False if it goes on past the limit.
    pub is_whole: bool,
}

pub(super) fn exchange(
    route: Route,
    method: Method,
    url: &Url,
    mut headers: Headers,
    body: Option<&[u8]>,
) -> Result<Response, Failure> {
    // A cache on the way must not answer for a host that is gone.
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
    headers.entry(CONNECTION).or_insert(HeaderValue::from_static("close"));
    let uri = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]);
    let request = Request::builder().method(method).uri(uri).body(());
    let mut request = request.context("the URL cannot be sent")?;
    *request.headers_mut() = headers;

    let is_relayed = route.origin_for_proxy.is_some();
    let agent = transport::agent_over(route);
    let answer = match body {
        Some(bytes) => agent.run(request.map(|()| bytes)),
        None => agent.run(request),
    };
    let (head, body) = answer.map_err(|error| explain(Step::Request, error))?.into_parts();
    if is_relayed && head.status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
        return Err(Step::Proxy.failed("it answered with status 407, and wants a login"));
    }
    Ok(Response { url: url.clone(), status: head.status, is_relayed, headers: head.headers, body })
}

impl Response {
    pub fn header(&self, name: &HeaderName) -> Option<String> {
        self.headers.get(name).map(|value| text::decode(value.as_bytes()))
    }

    /// Such as `status 503 Service Unavailable`, in the standard's words and not the server's.
    pub fn status_words(&self) -> String {
        let meaning = self.status.canonical_reason().map(|words| format!(" {words}"));
        let relay = if self.is_relayed { " through the proxy" } else { "" };
        format!("status {}{}{relay}", self.status.as_u16(), meaning.unwrap_or_default())
    }

    /// A body that ends before its stated length is a failure.
    pub fn read_body(&mut self) -> Result<Body, Failure> {
        let mut bytes = Vec::new();
        let read = self.body.as_reader().take(BODY_LIMIT + 1).read_to_end(&mut bytes);
        read.map_err(|error| explain(Step::Content, error.into()))?;
        let is_whole = bytes.len() as u64 <= BODY_LIMIT;
        bytes.truncate(BODY_LIMIT as usize);
        Ok(Body { bytes, is_whole })
    }

    /// How the body is still packed, if it is in a way that we cannot undo.
    pub fn unknown_encoding(&self) -> Option<String> {
        let encoding = self.header(&CONTENT_ENCODING)?.to_lowercase();
        ["br", "compress", "deflate", "zstd"].contains(&encoding.as_str()).then_some(encoding)
    }

    pub(super) fn redirect(&self) -> Result<Option<Url>, Failure> {
        let redirects = matches!(self.status.as_u16(), 301..=303 | 307 | 308);
        let Some(location) = self.header(&LOCATION).filter(|_| redirects) else { return Ok(None) };
        match self.url.join(&location) {
            Ok(target) if is_web(&target) => Ok(Some(target)),
            _ => Err(Step::Request.failed("a redirect leads to no http or https URL")),
        }
    }
}

fn explain(step: Step, error: ureq::Error) -> Failure {
    match error {
        ureq::Error::Io(error) | ureq::Error::Decompress(_, error) => step.broke(error),
        ureq::Error::Protocol(error) => step.failed(format!("it is not valid HTTP ({error})")),
        ureq::Error::BadUri(_quoted) => step.failed("the URL cannot be sent"),
        other => step.failed(other),
    }
}

/// The header for the user and password in a URL.
pub fn authorization(url: &Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let pair: Vec<u8> = percent_decode_str(&pair).collect();
    format!("Basic {}", BASE64_STANDARD.encode(pair)).try_into().ok()
}

pub fn bearer(token: &str) -> anyhow::Result<HeaderValue> {
    format!("Bearer {token}").try_into().context("the token has a character that no header can")
}
