//! Delivering. The files are written under the state's lock. The toast and the hooks can hang, so
//! they go out after it, side by side.

mod banner;
pub mod hook;
pub mod message;
pub mod toast;

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use message::Message;

use crate::config::{Config, Hook, Trigger};
use crate::decide::news;
use crate::environment::Environment;
use crate::moment::Moment;
use crate::state::{State, TOAST, ToastId};

pub struct Delivery<'a> {
    pub to: Recipient<'a>,
    pub message: Message,
}

pub enum Recipient<'a> {
    Desktop { older: Option<ToastId> },
    Hook(&'a Hook),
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

impl Delivery<'_> {
    pub fn channel(&self) -> &str {
        match self.to {
            Recipient::Desktop { .. } => TOAST,
            Recipient::Hook(hook) => &hook.channel,
        }
    }

    fn attempt(&self, env: &Environment, deadline: Instant) -> Receipt {
        match &self.to {
            Recipient::Desktop { older } => toast::show(&self.message, older.clone(), env),
            Recipient::Hook(hook) => hook::call(hook, &self.message, &env.home, deadline),
        }
    }
}

/// One delivery for each channel that has something to hear.
pub fn due<'a>(state: &State, config: &'a Config, now: Moment) -> Vec<Delivery<'a>> {
    let leftover = state.has_leftover_item().then_some(config.attention.file.as_path());
    let desktop =
        (Recipient::Desktop { older: state.last_toast.clone() }, TOAST, Trigger::Transition);
    let hooks =
        config.hooks.iter().map(|hook| (Recipient::Hook(hook), hook.channel.as_str(), hook.on));
    let compose = |(to, channel, on)| {
        let news = match on {
            Trigger::Run => news::everything(state),
            _ => news::for_channel(state, channel, on, now)?,
        };
        Some(Delivery { to, message: Message::new(news, leftover, now) })
    };
    [desktop].into_iter().chain(hooks).filter_map(compose).collect()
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
