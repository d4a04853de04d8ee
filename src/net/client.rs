//! The way to a host: direct or through a proxy, plain or in TLS.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use ureq::http::header::PROXY_AUTHORIZATION;
use ureq::http::{Method, StatusCode};
use url::Url;

use super::address::Address;
use super::certificate::Certificate;
use super::failure::{Failure, Step};
use super::http::{self, Headers, Response};
use super::tls::{self, Secured};
use super::transport::{Route, Stream};
use super::trust::Trust;
use super::{proxy, tcp};
use crate::keys::{Key, Takes};
use crate::os::clock;

pub const CA_FILE: Key =
    Key::new("ca_file", Takes::Path, "Trust the authorities in this PEM file too");

type AnyStream = Box<dyn Stream>;

const MOST_REDIRECTS: usize = 10;

pub struct Client<'a> {
    pub ca_file: Option<&'a Path>,
    pub deadline: Instant,
}

impl Client<'_> {
    /// Follows redirects, but for those whose status is `wanted`. Only the origin of `url` gets
    /// the headers.
    pub fn get(
        &self,
        url: &Url,
        headers: &Headers,
        wanted: &[StatusCode],
        mut on_redirect: impl FnMut(&Url),
    ) -> Result<Response, Failure> {
        let mut next = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let headers = if next.origin() == url.origin() { headers } else { &Headers::new() };
            let response = self.request(Method::GET, &next, headers.clone(), None)?;
            if wanted.contains(&response.status) {
                return Ok(response);
            }
            match response.redirect()? {
                Some(target) => next = target,
                None => return Ok(response),
            }
            on_redirect(&next);
        }
        Err(Step::Request.failed(format!("there were more than {MOST_REDIRECTS} redirects")))
    }

    /// Follows no redirect.
    pub fn post(&self, url: &Url, headers: Headers, body: &[u8]) -> Result<Response, Failure> {
        self.request(Method::POST, url, headers, Some(body))
    }

    /// The leaf that an accepted host shows, and the certificate whose expiry will end its chain.
    pub fn certificates(&self, host: &Address) -> Result<(Certificate, Certificate), Failure> {
        let (secured, trust) = self.secure(host)?;
        let chain = tls::chain_of(&secured)?;
        let first_to_expire = trust.first_to_expire(&chain, clock::now()).clone();
        Ok((chain.leaf, first_to_expire))
    }

    fn request(
        &self,
        method: Method,
        url: &Url,
        mut headers: Headers,
        body: Option<&[u8]>,
    ) -> Result<Response, Failure> {
        let host = Address::of(url);
        let is_tls = url.scheme() == "https";
        let mut origin_for_proxy = None;
        let stream: AnyStream = if is_tls {
            Box::new(self.secure(&host)?.0)
        } else if let Some(proxy) = proxy::for_target("http", &host)? {
            headers.extend(http::authorization(&proxy).map(|value| (PROXY_AUTHORIZATION, value)));
            origin_for_proxy = Some(url.origin().ascii_serialization());
            self.reach_proxy(&proxy)?
        } else {
            Box::new(tcp::connect(&host, self.deadline)?)
        };
        http::exchange(Route { stream, is_tls, origin_for_proxy }, method, url, headers, body)
    }

    fn secure(&self, host: &Address) -> Result<(Secured<AnyStream>, Arc<Trust>), Failure> {
        let stream: AnyStream = match proxy::for_target("https", host)? {
            Some(proxy) => {
                let mut stream = self.reach_proxy(&proxy)?;
                let login = http::authorization(&proxy);
                proxy::tunnel(&mut stream, host, login.as_ref().and_then(|it| it.to_str().ok()))?;
                stream
            }
            None => Box::new(tcp::connect(host, self.deadline)?),
        };
        let trust = self.trust()?;
        Ok((tls::secure(stream, host, trust.clone())?, trust))
    }

    fn reach_proxy(&self, proxy: &Url) -> Result<AnyStream, Failure> {
        let address = Address::of(proxy);
        let of_the_proxy = |failure| Step::Proxy.failed(format!("at {address}, {failure}"));
        let socket = tcp::connect(&address, self.deadline).map_err(of_the_proxy)?;
        if proxy.scheme() == "https" {
            return Ok(Box::new(
                tls::secure(socket, &address, self.trust()?).map_err(of_the_proxy)?,
            ));
        }
        Ok(Box::new(socket))
    }

    fn trust(&self) -> anyhow::Result<Arc<Trust>> {
        Trust::new(self.ca_file).map(Arc::new)
    }
}
