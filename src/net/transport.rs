//! Lets ureq speak HTTP over a stream that is open already. Its own connectors do not say which step
//! failed, load the authorities for each agent, and ask a proxy for tunnels that Squid refuses.

use std::fmt;
use std::io::{Read, Write};
use std::sync::Mutex;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};
use ureq::{Agent, Error};

const USER_AGENT: &str = concat!("trackt-health/", env!("CARGO_PKG_VERSION"));

pub trait Stream: Read + Write + Send + Sync {}

impl<S: Read + Write + Send + Sync> Stream for S {}

pub struct Route {
    pub stream: Box<dyn Stream>,
    pub is_tls: bool,
    /// A proxy that relays the request needs the origin before the path in its first line.
    pub origin_for_proxy: Option<String>,
}

/// It is good for one request, and follows no redirect.
pub fn agent_over(route: Route) -> Agent {
    let config = Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(USER_AGENT)
        .build();
    let buffers = LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size());
    Agent::with_parts(config, HandOver(Mutex::new(Some(Open { route, buffers }))), NoLookup)
}

#[derive(Debug)]
struct NoLookup;

impl Resolver for NoLookup {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        Ok(self.empty())
    }
}

#[derive(Debug)]
struct HandOver(Mutex<Option<Open>>);

impl Connector for HandOver {
    type Out = Open;

    fn connect(&self, _: &ConnectionDetails<'_>, _: Option<()>) -> Result<Option<Open>, Error> {
        Ok(self.0.lock().ok().and_then(|mut open| open.take()))
    }
}

struct Open {
    route: Route,
    buffers: LazyBuffers,
}

/// The stream has its own deadline.
impl Transport for Open {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        let mut bytes = self.buffers.output()[..amount].to_vec();
        if let Some(origin) = self.route.origin_for_proxy.take()
            && let Some(path) = memchr::memchr(b'/', &bytes)
        {
            bytes.splice(path..path, origin.bytes());
        }
        self.route.stream.write_all(&bytes)?;
        Ok(self.route.stream.flush()?)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
        let amount = self.route.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        false
    }

    fn is_tls(&self) -> bool {
        self.route.is_tls
    }
}

impl fmt::Debug for Open {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Open")
    }
}
