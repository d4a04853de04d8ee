//! The proxy variables, read as curl reads them, and a tunnel through a proxy.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::IpAddr;

use anyhow::anyhow;
use ipnet::IpNet;
use url::Url;

use super::address::{Address, parse_url};
use super::failure::{Failure, Step};

const LONGEST_ANSWER: u64 = 64 * 1024;

/// The proxy for a URL of this scheme, if it has one.
pub fn for_target(scheme: &str, target: &Address) -> anyhow::Result<Option<Url>> {
    choose(scheme, target, |name| std::env::var(name).ok())
}

fn choose(
    scheme: &str,
    target: &Address,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<Url>> {
    let setting = |name: &str| {
        [name.to_owned(), name.to_uppercase()].into_iter().find_map(|name| {
            let value = variable(&name).filter(|value| !value.trim().is_empty())?;
            Some((name, value))
        })
    };
    let chosen = setting(&format!("{scheme}_proxy")).or_else(|| setting("all_proxy"));
    let Some((name, value)) = chosen else { return Ok(None) };
    let exempt = setting("no_proxy").map(|(_, list)| list.to_lowercase()).unwrap_or_default();
    if exempt.split([',', ' ']).any(|entry| covers(entry, target)) {
        return Ok(None);
    }
    let text = if value.contains("://") { value } else { format!("http://{}", value.trim()) };
    let proxy = parse_url(&text).map_err(|cause| anyhow!("the proxy in {name} {cause}"));
    // A proxy elsewhere would answer for its own machine, not for ours.
    if target.is_loopback() {
        return Ok(proxy.ok().filter(|proxy| Address::of(proxy).is_loopback()));
    }
    proxy.map(Some)
}

fn covers(entry: &str, target: &Address) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return target.ip().is_some_and(|ip| network.contains(&ip));
    }
    if let Ok(ip) = entry.parse::<IpAddr>() {
        return target.ip() == Some(ip);
    }
    let entry = Address::parse(entry.trim_start_matches(['*', '.']), Some(target.port));
    let Some(entry) = entry.filter(|entry| entry.port == target.port) else { return false };
    entry.name().map_or(entry.host == target.host, |domain| target.is_under(domain))
}

/// Asks the proxy at the other end of `stream` to join it to `target`.
pub fn tunnel(
    stream: &mut (impl Read + Write),
    target: &Address,
    authorization: Option<&str>,
) -> Result<(), Failure> {
    let broke = |error| Step::Proxy.broke(error);
    let login = authorization.map(|value| format!("Proxy-Authorization: {value}\r\n"));
    let login = login.unwrap_or_default();
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n");
    stream.write_all(request.as_bytes()).map_err(broke)?;
    // The buffer swallows nothing of the tunnel, because in TLS the client speaks first.
    let lines = BufReader::new(stream.take(LONGEST_ANSWER)).lines();
    let head = lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head: Vec<String> = head.collect::<Result<_, _>>().map_err(broke)?;
    match head.first().and_then(|line| line.split(' ').nth(1)?.parse::<u16>().ok()) {
        Some(200..300) => Ok(()),
        Some(status) => Err(Step::Proxy.failed(format!("it answered with status {status}"))),
        None => Err(Step::Proxy.failed("it did not answer in HTTP")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy_of(url: &str, variables: &str) -> String {
        let url = Url::parse(url).unwrap();
        let variable = |name: &str| {
            let prefix = format!("{name}=");
            variables.split(';').find_map(|pair| pair.strip_prefix(&prefix)).map(str::to_owned)
        };
        match choose(url.scheme(), &Address::of(&url), variable) {
            Ok(proxy) => proxy.map_or("none".to_owned(), |it| Address::of(&it).to_string()),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn each_scheme_has_its_own_variable() {
        let no_socks = "the proxy in ALL_PROXY must be a URL that starts with http:// or https://";
        for (url, variables, proxy) in [
            ("http://a.test", "https_proxy=p:1", "none"),
            ("https://a.test", "http_proxy=p:1", "none"),
            ("https://a.test", "HTTPS_PROXY=http://p:1;all_proxy=q:2", "p:1"),
            ("https://a.test", "HTTPS_PROXY=p:1;https_proxy=q:2", "q:2"),
            ("http://a.test", "http_proxy=;ALL_PROXY=q:2", "q:2"),
            ("http://a.test", "ALL_PROXY=socks5://me:secret@q:2", no_socks),
            ("http://localhost", "http_proxy=p:1", "none"),
            ("http://[::1]", "ALL_PROXY=socks5://q:2", "none"),
            ("http://localhost", "http_proxy=127.0.0.1:1", "127.0.0.1:1"),
        ] {
            assert_eq!(proxy_of(url, variables), proxy, "{url} with {variables}");
        }
    }

    #[test]
    fn no_proxy_takes_domains_addresses_and_networks() {
        for (url, list, proxy) in [
            ("http://a.test", "*", "none"),
            ("http://www.a.test.", "b.test, A.TEST", "none"),
            ("http://a.test", ".a.test", "none"),
            ("http://www.a.test", "*.a.test", "none"),
            ("http://nota.test", "a.test,,", "p:1"),
            ("http://a.test:81", "a.test:81", "none"),
            ("http://a.test", "a.test:81", "p:1"),
            ("http://192.0.2.7", "192.0.2.0/24", "none"),
            ("http://192.0.2.7", "192.0.2.8,2.7", "p:1"),
            ("http://[2001:db8::1]", "2001:db8::1", "none"),
        ] {
            let variables = format!("http_proxy=p:1;NO_PROXY={list}");
            assert_eq!(proxy_of(url, &variables), proxy, "{url} with {list}");
        }
    }
}
