//! Hosts and URLs, as people write them and as they may be shown.

use std::fmt;
use std::net::IpAddr;

use url::{Host, Position, Url};

#[derive(Clone, Debug)]
pub struct Address {
    pub host: Host,
    pub port: u16,
}

impl Address {
    /// `host:port`, with an IPv6 address in brackets.
    pub fn parse(text: &str, default_port: Option<u16>) -> Option<Self> {
        let text = text.trim();
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => (host, port.parse().ok()?),
            _ => (text, default_port?),
        };
        (port > 0).then_some(Self { host: Host::parse(host).ok()?, port })
    }

    /// The URL must be of HTTP or HTTPS, which always have a host and a port.
    pub fn of(url: &Url) -> Self {
        let host = url.host().expect("a web URL has a host").to_owned();
        Self { host, port: url.port_or_known_default().expect("a web URL has a port") }
    }

    pub fn ip(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(ip) => Some(ip.into()),
            Host::Ipv6(ip) => Some(ip.into()),
        }
    }

    pub fn name(&self) -> Option<&str> {
        match &self.host {
            Host::Domain(name) => Some(name.trim_end_matches('.')),
            Host::Ipv4(_) | Host::Ipv6(_) => None,
        }
    }

    /// Whether its name is `domain`, or one in that domain.
    pub fn is_under(&self, domain: &str) -> bool {
        let rest = self.name().and_then(|name| name.strip_suffix(domain));
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// Such as `nas` or `nas.lan`.
    pub fn has_private_name(&self) -> bool {
        let domains = ["localhost", "localdomain", "local", "lan", "home", "home.arpa", "internal"];
        self.name().is_some_and(|name| !name.contains('.'))
            || domains.iter().any(|domain| self.is_under(domain))
    }

    pub fn is_loopback(&self) -> bool {
        self.is_under("localhost") || self.ip().is_some_and(|ip| ip.is_loopback())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub fn is_private(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        IpAddr::V4(ip) => {
            // Carriers share 100.64.0.0/10, and VPNs such as Tailscale use it.
            let is_shared = matches!(ip.octets(), [100, 64..128, ..]);
            ip.is_loopback() || ip.is_private() || ip.is_link_local() || is_shared
        }
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
    }
}

/// An error finishes a sentence that starts with the URL's key, and does not quote it.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let wanted = "must be a URL that starts with http:// or https://";
    match Url::parse(text.trim()) {
        Ok(url) if is_web(&url) => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => Err(wanted.to_owned()),
        Err(error) => Err(format!("is not a URL: {error}")),
    }
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Without its user, password, query and fragment.
pub fn shown(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_hosts_are_known_by_name_or_address() {
        let is_near = |text: &str| {
            let host = Address::parse(text, Some(1)).unwrap();
            host.has_private_name() || host.ip().is_some_and(is_private)
        };
        let near = "nas nas.lan a.home.arpa. 127.0.0.2 172.16.0.1 100.100.1.1 [fd00::1] [fe80::1]";
        assert!(near.split(' ').all(is_near));
        assert!(!"a.test lan.test 172.32.0.1 100.128.0.1 [2001:db8::1]".split(' ').any(is_near));
    }

    #[test]
    fn an_address_is_a_host_and_a_port() {
        let read = |text, port| Address::parse(text, port).map(|address| address.to_string());
        for (text, address) in [
            (" NAS.test:22 ", "nas.test:22"),
            ("[::1]:22", "[::1]:22"),
            ("[::1]", "[::1]:443"),
            ("bücher.test", "xn--bcher-kva.test:443"),
        ] {
            assert_eq!(read(text, Some(443)).as_deref(), Some(address));
        }
        for text in ["nas", "22", ":22", "nas:", "nas:0", "nas:65536", "::1:22", "tcp://nas:22"] {
            assert_eq!(read(text, None), None, "{text}");
        }
    }
}
