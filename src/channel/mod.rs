//! Who is told, and how. A channel takes a message or refuses it; what to tell is decided elsewhere.

mod banner;
mod command;
pub mod keys;
pub mod message;
mod news;
pub mod toast;

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

pub use message::Message;
pub use news::{Kind, News, NewsItem};
use serde::Serialize;

use crate::environment::Environment;
use crate::os::panics;
use crate::state::{ChannelId, ToastId};

#[derive(Clone, Debug)]
pub struct Channel {
    pub id: ChannelId,
    pub on: Trigger,
    /// One that is switched off still learns what it has missed.
    pub enabled: bool,
    pub transport: Transport,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trigger {
    Transition,
    Escalation,
    Run,
}

#[derive(Clone, Debug)]
pub enum Transport {
    Toast,
    Command(command::Hook),
}

pub struct Delivery<'a> {
    pub channel: &'a Channel,
    pub message: Message,
    /// Our toast that may still be on the screen.
    pub replaces: Option<ToastId>,
}

pub enum Receipt {
    Accepted(Option<ToastId>),
    /// Not a fault, and not a delivery either.
    NoDesktop,
    /// `detail` is a hook's stderr. It may echo a token, so it is never stored.
    Failed {
        cause: String,
        detail: String,
    },
}

impl Receipt {
    fn failed(cause: impl ToString) -> Self {
        Self::Failed { cause: cause.to_string(), detail: String::new() }
    }
}

impl Channel {
    pub fn toast(enabled: bool) -> Self {
        Self { id: ChannelId::Toast, on: Trigger::Transition, enabled, transport: Transport::Toast }
    }
}

impl Delivery<'_> {
    fn attempt(&self, env: &Environment, deadline: Instant) -> Receipt {
        let Self { channel, message, replaces } = self;
        let sent = panics::catch(|| match &channel.transport {
            Transport::Toast => toast::show(message, replaces.clone(), env),
            Transport::Command(hook) => hook.call(message, channel.on, &env.home, deadline),
        });
        sent.unwrap_or_else(|panic| Receipt::failed(format!("sending it panicked: {panic}")))
    }
}

/// Gives `confirm` each receipt as it arrives, so that a slow channel holds up no other.
pub fn deliver(
    deliveries: &[Delivery<'_>],
    env: &Environment,
    deadline: Instant,
    mut confirm: impl FnMut(&Delivery<'_>, Receipt),
) {
    thread::scope(|scope| {
        let (sender, receipts) = mpsc::channel();
        for delivery in deliveries {
            let sender = sender.clone();
            let attempt = move || drop(sender.send((delivery, delivery.attempt(env, deadline))));
            if let Err(error) = thread::Builder::new().spawn_scoped(scope, attempt) {
                confirm(delivery, Receipt::failed(error));
            }
        }
        drop(sender);
        receipts.into_iter().for_each(|(delivery, receipt)| confirm(delivery, receipt));
    });
}
