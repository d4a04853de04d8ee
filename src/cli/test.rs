//! `test`.

use std::time::Instant;

use super::terminal::{self, BAD, DIM, GOOD, paint, say};
use super::{Exit, config_in_effect, exit_if};
use crate::channel::message::Message;
use crate::channel::{self, Delivery, Receipt, Recipient};
use crate::config::Config;
use crate::decide::own_faults::LOG_CHANNEL;
use crate::environment::Environment;
use crate::journal;
use crate::journal::Event;
use crate::os::clock;
use crate::slot::item;
use crate::state::TOAST;
use crate::state::folder::{ALERTS_LOG, Folder};
use crate::{text, tick};

pub fn test(env: &Environment) -> Exit {
    let (config, folder) = (config_in_effect(env), Folder::new(env));
    let failure = |channel: &str, cause: &str| {
        [paint(BAD, "FAILED"), channel.to_owned(), text::one_line(cause)]
    };
    let logged = write_log_line(env, &config);
    let mut failed = logged.is_err();
    let mut rows = vec![match logged {
        Ok(()) => [
            paint(GOOD, "ok"),
            LOG_CHANNEL.to_owned(),
            format!("wrote a line to {}", folder.file(ALERTS_LOG).display()),
        ],
        Err(error) => failure(LOG_CHANNEL, &format!("{error:#}")),
    }];
    if !config.toast {
        rows.push([paint(DIM, "skipped"), TOAST.to_owned(), "switched off".to_owned()]);
    }
    // It retires no toast: the one on the screen may be a real alert.
    let desktop = config.toast.then_some(Recipient::Desktop { older: None });
    let recipients = desktop.into_iter().chain(config.hooks.iter().map(Recipient::Hook));
    let deliveries: Vec<Delivery<'_>> =
        recipients.map(|to| Delivery { to, message: Message::test() }).collect();
    channel::deliver(
        &deliveries,
        env,
        Instant::now() + tick::DELIVERY_LIMIT,
        |delivery, receipt| {
            let channel = delivery.channel().to_owned();
            failed |= matches!(receipt, Receipt::Failed { .. });
            rows.push(match receipt {
                Receipt::Accepted(_) => [paint(GOOD, "ok"), channel, "accepted".to_owned()],
                Receipt::NoDesktop => {
                    [paint(DIM, "skipped"), channel, "there is no desktop to show it on".to_owned()]
                }
                Receipt::Failed { cause, detail } => {
                    failure(&channel, format!("{cause}: {detail}").trim_end_matches(": "))
                }
            });
        },
    );
    terminal::table(rows);

    if config.attention.enabled {
        say(format!("\nAn escalation would put this in {}:\n", config.attention.file.display()));
        say(item::render(&item::sample(clock::now()), &config, &folder).trim_end());
    }
    Ok(exit_if(failed))
}

fn write_log_line(env: &Environment, config: &Config) -> anyhow::Result<()> {
    tick::edit_state(env, config, |store, now| {
        journal::record(store, config, [Event::Test], now);
        store
            .state
            .faults
            .get(LOG_CHANNEL)
            .map_or(Ok(()), |fault| Err(anyhow::anyhow!(fault.cause.clone())))
    })
}
