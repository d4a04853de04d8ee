//! The ways to notify: the toast, hooks and pushes. A channel accepts a message or fails. What to
//! send, and when, is decided in `decide/`.

pub mod attention;
mod banner;
mod hook;
pub mod keys;
pub mod message;
mod push;
pub mod toast;

use std::thread;
use std::time::{Duration, Instant};

use log::debug;
use serde::Serialize;

pub use self::message::Message;
use crate::alert::ids::ChannelId;
use crate::alert::routing::Routing;
use crate::alert::state::ToastId;
use crate::base::redact;
use crate::base::time_window::Windows;
use crate::sys::environment::Environment;
use crate::sys::task;

#[derive(Clone, Debug)]
pub struct Channel {
    pub id: ChannelId,
    pub on: Trigger,
    /// A channel that is switched off is sent nothing, but its ledger still records what it misses.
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
    Command(hook::Hook),
    Push(push::Push),
}

pub enum Receipt {
    Accepted(Option<ToastId>),
    /// There is no desktop to show a toast on. That is no fault, and the notification stays
    /// pending.
    NoDesktop,
    /// `detail` is a hook's stderr or a service's complaint. It may echo a secret in a spelling that
    /// is not recognised, so it is never stored.
    Failed {
        cause: String,
        detail: String,
        /// How long the service asked us to wait before the next try.
        retry_after: Option<Duration>,
        /// False for a push that never reached its server.
        may_have_arrived: bool,
    },
}

impl Receipt {
    fn failed(cause: impl ToString) -> Self {
        Self::failure(cause, true)
    }

    fn failure(cause: impl ToString, may_have_arrived: bool) -> Self {
        Self::Failed {
            cause: redact::line(&cause.to_string()),
            detail: String::new(),
            retry_after: None,
            may_have_arrived,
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
        let sent = task::catch(|| match &self.transport {
            Transport::Toast => toast::show(message, replaces, env),
            Transport::Command(hook) => hook.call(message, self.on, &env.home, deadline),
            Transport::Push(push) => push.send(message, self.on, deadline),
        });
        let receipt =
            sent.unwrap_or_else(|panic| Receipt::failed(format!("sending it panicked: {panic}")));
        match &receipt {
            Receipt::Accepted(_) => debug!("channel {}: accepted \"{}\"", self.id, message.title),
            Receipt::NoDesktop => {
                debug!("channel {}: not shown, because there is no desktop", self.id)
            }
            // Not the detail: under the timer, these lines are stored in the system's journal.
            Receipt::Failed { cause, .. } => debug!("channel {}: failed: {cause}", self.id),
        }
        receipt
    }
}

/// Calls `work` for each channel in parallel, so that a slow one delays no other. If no thread can
/// be started, the calls are made one after another.
pub fn side_by_side(channels: &[&Channel], work: impl Fn(&Channel) + Sync) {
    thread::scope(|scope| {
        for channel in channels {
            if thread::Builder::new().spawn_scoped(scope, || work(channel)).is_err() {
                work(channel);
            }
        }
    });
}
