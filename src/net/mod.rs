//! Reaching another host: the name, the connection, a proxy, TLS and HTTP, all within one deadline.

mod address;
mod certificate;
mod client;
mod failure;
mod http;
mod proxy;
pub mod secret;
mod tcp;
mod tls;
mod transport;
mod trust;

pub use address::{Address, parse_url, shown};
pub use certificate::Certificate;
pub use client::{CA_FILE, Client};
pub use failure::Failure;
pub use http::{BODY_LIMIT, Body, Headers, Response, authorization, bearer};
pub use tcp::connect;
pub use ureq::http::{StatusCode, header};
