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

pub use reqwest::{StatusCode, header};

pub use self::address::{Address, parse_url, shown};
pub use self::certificate::Certificate;
pub use self::client::{CA_FILE, Client};
pub use self::failure::{Failure, tls_advice};
pub use self::http::{BODY_LIMIT, Body, Headers, Response, authorization, bearer};
pub use self::lookup::{has_route, is_on_the_internet};
pub use self::proxy::has_proxy;
pub use self::tcp::connect;
pub use self::trust::Chain;

fn left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}
