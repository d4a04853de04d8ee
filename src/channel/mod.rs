//! Who is told, and how. A channel takes a message or refuses it; what to tell is decided elsewhere.

mod banner;
mod command;
pub mod keys;
pub mod message;
mod news;
mod payload;
mod push;
pub mod routing;
pub mod toast;

use std::thread;
use std::time::{Duration, Instant};

use log::debug;
pub use message::Message;
pub use news::{Kind, News, NewsItem};
use routing::Routing;
use serde::Serialize;

use crate::environment::Environment;
use crate::os::panics;
use crate::redact;
use crate::state::{ChannelId, ToastId};
use crate::time_window::Windows;

#[derive(Clone, Debug)]
pub struct Channel {
    pub id: ChannelId,
    pub on: Trigger,
    /// One that is switched off still learns what it has missed.
    pub enabled: bool,
    pub routing: Routing,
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
    Push(push::Push),
}

pub enum Receipt {
    Accepted(Option<ToastId>),
    /// Not a fault, and not a delivery either.
    NoDesktop,
    /// `detail` is a hook's stderr or a service's complaint. It may echo a secret in a spelling that
    /// is not recognised, so it is never stored.
    Failed {
        cause: String,
        detail: String,
        /// How long the service asked to be left alone.
        retry_after: Option<Duration>,
    },
}

impl Receipt {
    fn failed(cause: impl ToString) -> Self {
        Self::Failed {
            cause: redact::line(&cause.to_string()),
            detail: String::new(),
            retry_after: None,
        }
    }
}

impl Channel {
    pub fn toast(enabled: bool, quiet: Windows) -> Self {
        let routing = Routing { quiet, ..Routing::default() };
        Self {
            id: ChannelId::Toast,
            on: Trigger::Transition,
            enabled,
            routing,
            transport: Transport::Toast,
        }
    }

    /// `replaces` is our toast that may still be on the screen.
    pub fn send(
        &self,
        message: &Message,
        replaces: Option<ToastId>,
        env: &Environment,
        deadline: Instant,
    ) -> Receipt {
        let sent = panics::catch(|| match &self.transport {
            Transport::Toast => toast::show(message, replaces, env),
            Transport::Command(hook) => hook.call(message, self.on, &env.home, deadline),
            Transport::Push(push) => push.send(message, self.on, deadline),
        });
        let receipt =
            sent.unwrap_or_else(|panic| Receipt::failed(format!("sending it panicked: {panic}")));
        match &receipt {
            Receipt::Accepted(_) => debug!("{}: accepted \"{}\"", self.id, message.title),
            Receipt::NoDesktop => debug!("{}: not shown, because there is no desktop", self.id),
            // Not the detail: under the timer, these lines are stored in the system's journal.
            Receipt::Failed { cause, .. } => debug!("{}: failed: {cause}", self.id),
        }
        receipt
    }
}

/// So that a slow channel holds up no other. With no thread to be had, they take turns.
pub fn side_by_side(channels: &[&Channel], work: impl Fn(&Channel) + Sync) {
    thread::scope(|scope| {
        for channel in channels {
            if thread::Builder::new().spawn_scoped(scope, || work(channel)).is_err() {
                work(channel);
            }
        }
    });
}
