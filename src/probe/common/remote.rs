//! What the probes of other hosts have in common.

use std::path::Path;
use std::time::Duration;

use url::Host;

use crate::base::keys::{ConfigError, Key, Section, Takes, values};
use crate::base::moment::exact_span;
use crate::base::verdict::{Reading, Verdict};
use crate::probe::contract::Deadline;
use crate::sys::net::{Address, CA_FILE, Client, Failure};

/// These probes stop at the deadline by themselves, and need a moment to say which step was too
/// slow.
pub const TIME_TO_END: Duration = Duration::from_secs(5);

pub const CLIENT_KEYS: &[Key] = &[CA_FILE, INSECURE, ADDRESS];

const INSECURE: Key = Key::new("insecure", Takes::Switch, "Accept any certificate");
const ADDRESS: Key = Key::new(
    "address",
    Takes::Text("ADDRESS"),
    "Connect to this address, but still use the host's name for TLS and the request",
);

/// Reads [`CLIENT_KEYS`]. `host` is `None` for a file.
pub fn client(
    section: &mut Section<'_>,
    home: &Path,
    host: Option<&Address>,
) -> Result<Client, ConfigError> {
    Ok(Client {
        ca_file: section.take(&CA_FILE, |item| values::path(item, home))?,
        is_insecure: section.take(&INSECURE, values::boolean)?.unwrap_or(false),
        address: section.take(&ADDRESS, |item| {
            host.and_then(Address::name).ok_or("is only for a host that is given by its name")?;
            let text = values::string(item)?;
            let parsed = Host::parse(text.trim()).or(text.trim().parse().map(Host::Ipv6));
            parsed.map_err(|_| "must be an address with no port, such as \"10.0.0.5\"".to_owned())
        })?,
    })
}

/// Where the client connects for this host.
pub fn destination(host: Address, client: &Client) -> Address {
    Address { host: client.address.clone().unwrap_or(host.host), ..host }
}

/// What a reason calls a host, or a URL on it.
pub fn target(shown: String, client: &Client) -> String {
    match &client.address {
        Some(address) => format!("{shown} at {address}"),
        None => shown,
    }
}

/// A host that is not reached is DOWN, unless the fault is ours.
pub fn conclude(
    target: &str,
    result: Result<Reading, Failure>,
    deadline: Deadline,
) -> anyhow::Result<Reading> {
    let cause = match (result, deadline) {
        (Ok(reading), _) => return Ok(reading),
        (Err(Failure::Ours(error)), _) => return Err(error),
        (Err(Failure::TimedOut(_)), Deadline::WholeRun { .. }) => {
            return Ok(deadline.missed());
        }
        (Err(failure @ Failure::TimedOut(_)), Deadline::Own { timeout, .. }) => {
            format!("{failure} after {}", exact_span(timeout))
        }
        (Err(failure), _) => failure.to_string(),
    };
    Ok(Reading::new(Verdict::Down, format!("{cause} ({target})")))
}
