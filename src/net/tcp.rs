//! A name lookup and a connection, neither of which outlasts its deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;

use super::address::Address;
use super::failure::{Failure, Step};

/// How long an address may be silent before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

/// Its deadline is for all reads and writes together, so bytes that trickle cannot stretch it.
pub struct Socket {
    stream: TcpStream,
    deadline: Instant,
}

pub fn connect(address: &Address, deadline: Instant) -> Result<Socket, Failure> {
    let stream = first_to_accept(look_up(address, deadline)?, deadline)?;
    Ok(Socket { stream, deadline })
}

fn look_up(address: &Address, deadline: Instant) -> Result<Vec<SocketAddr>, Failure> {
    let port = address.port;
    if let Some(ip) = address.ip() {
        return Ok(vec![(ip, port).into()]);
    }
    // curl and browsers try both, whatever the hosts file says.
    if address.is_under("localhost") {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]);
    }
    let (name, (sender, answer)) = (address.host.to_string(), mpsc::channel());
    aside(sender, move || (name, port).to_socket_addrs())?;
    let found = answer.recv_timeout(left(deadline)).map_err(|_| Failure::TimedOut(Step::Name))?;
    Ok(found.map_err(|error| Step::Name.failed(in_few_words(&error)))?.collect())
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

fn first_to_accept(addresses: Vec<SocketAddr>, deadline: Instant) -> Result<TcpStream, Failure> {
    let (sender, results) = mpsc::channel();
    let mut errors = Vec::new();
    for address in addresses {
        aside(sender.clone(), move || connect_to(address, deadline))?;
        match results.recv_timeout(HEAD_START.min(left(deadline))) {
            Ok(Ok(stream)) => return Ok(stream),
            Ok(Err(error)) => errors.push(error),
            Err(_still_silent) => {}
        }
    }
    drop(sender);
    for result in results {
        match result {
            Ok(stream) => return Ok(stream),
            Err(error) => errors.push(error),
        }
    }
    // That this machine has no route for one family says less than what the other family met.
    let telling = errors.into_iter().min_by_key(|error| match error.kind() {
        ErrorKind::ConnectionRefused => 0,
        ErrorKind::TimedOut => 1,
        _ => 2,
    });
    Err(telling.map_or(Step::Name.failed("it has no address"), |it| Step::Connection.broke(it)))
}

fn connect_to(address: SocketAddr, deadline: Instant) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, timeout(deadline)?)?;
    // With nothing listening on a local port, Linux can pick it for our end and join us to ourselves.
    if stream.local_addr()? == address {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// On a thread that can be left behind.
fn aside<T: Send + 'static>(
    result: Sender<T>,
    work: impl FnOnce() -> T + Send + 'static,
) -> anyhow::Result<()> {
    let thread = thread::Builder::new().spawn(move || drop(result.send(work())));
    thread.map(drop).context("could not start a thread")
}

fn left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}

fn timeout(deadline: Instant) -> io::Result<Duration> {
    Some(left(deadline)).filter(|left| !left.is_zero()).ok_or(ErrorKind::TimedOut.into())
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.stream.set_read_timeout(Some(timeout(self.deadline)?))?;
            match self.stream.read(buffer) {
                // A suspend interrupts a read that has a timeout.
                Err(e) if matches!(e.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                result => return result,
            }
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(timeout(self.deadline)?))?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::moment::MINUTE;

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
