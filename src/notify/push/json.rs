//! A receiver of the user's own, which gets what a hook gets on standard input.

use super::post::Post;
use super::service::{Sending, Service};
use crate::sys::net;
use crate::sys::net::header::AUTHORIZATION;

pub const SERVICE: Service = Service { name: "json", domains: &[], request };

fn request(sending: Sending<'_>) -> anyhow::Result<Post> {
    let mut post = Post::json(sending.url, sending.message.json(sending.on)?, |_| true);
    if let Some(token) = sending.token {
        post.headers.insert(AUTHORIZATION, net::bearer(token)?);
    }
    Ok(post)
}
