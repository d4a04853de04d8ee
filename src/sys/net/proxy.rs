//! Which proxy a URL goes through. reqwest's own reading of the variables lets upper case win, knows
//! no ports in `no_proxy`, and goes direct if it cannot read a value.

use std::net::IpAddr;

use anyhow::Context;
use ipnet::IpNet;
use url::Url;

use super::address::Address;

const SOCKS: [&str; 4] = ["socks4", "socks4a", "socks5", "socks5h"];

pub struct Proxy {
    pub url: Url,
    pub address: Address,
}

impl Proxy {
    /// The proxy for a URL of this scheme, if it has one.
    pub fn for_target(scheme: &str, target: &Address) -> anyhow::Result<Option<Self>> {
        choose(scheme, target, |name| std::env::var(name).ok())
    }

    fn parse(text: &str) -> Option<Self> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let mut url = Url::parse(&format!("{scheme}{}", text.trim())).ok()?;
        let port = match url.scheme() {
            "http" | "https" => url.port_or_known_default()?,
            other => SOCKS.contains(&other).then(|| url.port().unwrap_or(1080))?,
        };
        url.set_port(Some(port)).ok()?;
        Some(Self { address: Address::parse(url.host_str()?, Some(port))?, url })
    }

    /// Whether it reads a plain request, and so may be what answers it.
    pub fn speaks_http(&self) -> bool {
        !SOCKS.contains(&self.url.scheme())
    }

    /// Whether it must be given the target's address, and not its name.
    pub fn needs_an_address(&self) -> bool {
        matches!(self.url.scheme(), "socks4" | "socks5")
    }
}

/// Whether a proxy is set for any URL.
pub fn has_proxy() -> bool {
    let names = ["http_proxy", "https_proxy", "all_proxy"];
    let mut names = names.into_iter().flat_map(|name| [name.to_owned(), name.to_uppercase()]);
    names.any(|name| std::env::var(name).is_ok_and(|value| !value.trim().is_empty()))
}

fn choose(
    scheme: &str,
    target: &Address,
    variable: impl Fn(&str) -> Option<String>,
) -> anyhow::Result<Option<Proxy>> {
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
    let proxy = Proxy::parse(&value)
        .with_context(|| format!("the proxy in {name} must be an http, https or socks URL"));
    // A proxy elsewhere would answer for its own machine, not for ours.
    if target.is_loopback() {
        return Ok(proxy.ok().filter(|proxy| proxy.address.is_loopback()));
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
            Ok(proxy) => proxy.map_or("none".to_owned(), |it| it.address.to_string()),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn each_scheme_has_its_own_variable() {
        let unknown = "the proxy in ALL_PROXY must be an http, https or socks URL";
        for (url, variables, proxy) in [
            ("http://a.test", "https_proxy=p:1", "none"),
            ("https://a.test", "http_proxy=p:1", "none"),
            ("https://a.test", "HTTPS_PROXY=http://p:1;all_proxy=q:2", "p:1"),
            ("https://a.test", "HTTPS_PROXY=p:1;https_proxy=q:2", "q:2"),
            ("http://a.test", "http_proxy=;ALL_PROXY=q:2", "q:2"),
            ("http://a.test", "ALL_PROXY=socks5://me:secret@q", "q:1080"),
            ("http://a.test", "ALL_PROXY=ftp://me:secret@q:2", unknown),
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
