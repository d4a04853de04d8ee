//! A bare connection, for the `tcp` probe.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;

use super::address::Address;
use super::failure::{Failure, Step};
use super::{left, lookup};

/// How long an address may be silent before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

pub fn connect(host: &Address, deadline: Instant) -> Result<TcpStream, Failure> {
    first_to_accept(lookup::addresses(host, deadline)?, deadline)
}

fn first_to_accept(addresses: Vec<SocketAddr>, deadline: Instant) -> Result<TcpStream, Failure> {
    let (sender, results) = mpsc::channel();
    let mut failure = Failure::TimedOut(Step::Connection);
    let mut accepted = |result: io::Result<TcpStream>| {
        result.map_err(|error| failure = Step::Connection.broke(&error)).ok()
    };
    for address in addresses {
        let sender = sender.clone();
        let attempt = move || drop(sender.send(connect_to(address, deadline)));
        thread::Builder::new().spawn(attempt).context("could not start a thread")?;
        if let Some(stream) = results.recv_timeout(HEAD_START).ok().and_then(&mut accepted) {
            return Ok(stream);
        }
    }
    drop(sender);
    results.into_iter().find_map(accepted).ok_or(failure)
}

fn connect_to(address: SocketAddr, deadline: Instant) -> io::Result<TcpStream> {
    let time = Some(left(deadline)).filter(|time| !time.is_zero()).ok_or(ErrorKind::TimedOut)?;
    let stream = TcpStream::connect_timeout(&address, time)?;
    // With nothing listening on a local port, Linux can pick it for our end and join us to ourselves.
    if stream.local_addr()? == address {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    Ok(stream)
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::base::moment::MINUTE;

    #[test]
    fn an_address_that_is_silent_does_not_hide_one_that_accepts() {
        let [full, open] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let addresses = vec![full.local_addr().unwrap(), open.local_addr().unwrap()];
        // Linux ignores callers once a listener's queue is full.
        rustix::net::listen(&full, 0).unwrap();
        let _queued = TcpStream::connect(addresses[0]).unwrap();
        let deadline = Instant::now() + MINUTE;
        let stream = first_to_accept(addresses.clone(), deadline).unwrap();
        assert_eq!(stream.peer_addr().unwrap(), addresses[1]);
        assert!(!left(deadline).is_zero());
    }
}
