//! Reaching another host within one deadline. reqwest speaks HTTP and goes through proxies. What is
//! here decides whom to trust and who gets a secret, and names the step that failed.

mod address;
mod certificate;
mod client;
mod failure;
mod http;
mod lookup;
mod permits;
mod proxy;
pub mod secret;
mod tcp;
mod tls;
mod trust;

use std::time::{Duration, Instant};

pub use address::{Address, parse_url, shown};
pub use certificate::Certificate;
pub use client::{CA_FILE, Client};
pub use failure::{Failure, tls_advice};
pub use http::{BODY_LIMIT, Body, Headers, Response, authorization, bearer};
pub use lookup::{has_route, is_on_the_internet};
pub use proxy::has_proxy;
pub use reqwest::{StatusCode, header};
pub use tcp::connect;
pub use trust::Chain;

fn left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}
