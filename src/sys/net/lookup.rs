//! The addresses of a host. A lookup cannot be ended, so one that is late is left behind.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::Instant;

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::address::{Address, is_private};
use super::failure::{Failure, Step};
use super::left;
use super::permits::Permits;
use crate::sys::task::{NoResult, Task};

/// A lookup holds up to three sockets, even once it is left behind. With one lookup for each eight
/// open files, a resolver that never answers leaves the run enough to record its state.
const FILES_PER_LOOKUP: u64 = 8;
static LOOKUPS: Permits = Permits::new();

pub fn addresses(host: &Address, deadline: Instant) -> Result<Vec<SocketAddr>, Failure> {
    let all = match host.ip() {
        Some(ip) => return Ok(vec![(ip, host.port).into()]),
        // curl and browsers try both, whatever the hosts file says.
        None if host.is_under("localhost") => {
            vec![(Ipv4Addr::LOCALHOST, host.port).into(), (Ipv6Addr::LOCALHOST, host.port).into()]
        }
        None => ask_resolver(host, deadline)?,
    };
    // Otherwise "Network is unreachable" for IPv6 would hide what was wrong over IPv4.
    let routed: Vec<_> = all.iter().copied().filter(|it| has_route(it.ip())).collect();
    Ok(if routed.is_empty() { all } else { routed })
}

fn ask_resolver(host: &Address, deadline: Instant) -> Result<Vec<SocketAddr>, Failure> {
    let most = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / FILES_PER_LOOKUP;
    let permit = LOOKUPS.take(most, deadline).ok_or(Failure::TimedOut(Step::Name))?;
    let question = (host.host.to_string(), host.port);
    let lookup = Task::start(move || {
        let _permit = permit;
        question.to_socket_addrs()
    });
    match lookup.wait(left(deadline)) {
        Ok(found) => Ok(found.map_err(|error| Step::Name.failed(in_few_words(&error)))?.collect()),
        Err(NoResult::TimedOut) => Err(Failure::TimedOut(Step::Name)),
        Err(other) => Err(Failure::Ours(other.into())),
    }
}

/// A toast cuts a long reason in the middle, which is where the resolver's words have the cause.
fn in_few_words(error: &io::Error) -> String {
    match error.to_string().trim_start_matches("failed to lookup address information: ") {
        "Name or service not known" | "Name does not resolve" => "no such host",
        "Temporary failure in name resolution" | "Try again" => "DNS gave no answer",
        other => other,
    }
    .to_owned()
}

/// To connect a UDP socket sends nothing, but has the kernel choose a route from all its tables and
/// rules. In doubt there is one.
pub fn has_route(ip: IpAddr) -> bool {
    let any: IpAddr =
        if ip.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let result = UdpSocket::bind((any, 0)).and_then(|socket| socket.connect((ip, 9)));
    // A blackhole route gives `INVAL`.
    let none = [
        Errno::NETUNREACH,
        Errno::HOSTUNREACH,
        Errno::INVAL,
        Errno::ADDRNOTAVAIL,
        Errno::AFNOSUPPORT,
    ];
    !result.is_err_and(|error| Errno::from_io_error(&error).is_some_and(|it| none.contains(&it)))
}

/// False for this machine and for a private network. A name that is not found is judged by its form.
pub fn is_on_the_internet(host: &Address, deadline: Instant) -> bool {
    let is_ours = |ip| UdpSocket::bind((ip, 0)).is_ok();
    let is_public = |it: &SocketAddr| !is_private(it.ip()) && !is_ours(it.ip());
    !host.has_private_name() && addresses(host, deadline).unwrap_or_default().iter().all(is_public)
}
