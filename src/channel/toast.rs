//! The desktop notification.

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use notify_rust::{Notification, Urgency};
use zbus::Connection;

use super::Receipt;
use super::message::Message;
use crate::decide::news::{Kind, News};
use crate::os::bus::Remote;
use crate::state::ToastId;

const DEADLINE: Duration = Duration::from_secs(5);
const NOTIFICATIONS: &str = "org.freedesktop.Notifications";

/// Shows the message and retires `older`.
pub fn show(message: &Message, older: Option<ToastId>, has_display: bool) -> Receipt {
    let message = message.clone();
    let shown = with_server(has_display, move |server, answer| {
        let _ = answer.send(Ok(Some(server.show(&message)?)));
        // Not a replacement: KDE would keep it hidden if the older one was dismissed. And after
        // a restart of the server, the old id names another program's toast.
        if let Some(older) =
            older.filter(|older| (&older.bus, &older.server) == (&server.bus, &server.owner))
        {
            server.remote().call::<()>("CloseNotification", &(older.id,))?;
        }
        Ok(())
    });
    match shown {
        Ok(Some(id)) => Receipt::Accepted(Some(id)),
        Ok(None) => Receipt::NoDesktop,
        Err(error) => Receipt::failed(format!("{error:#}")),
    }
}

/// The name of the server that a toast would reach, if there is one.
pub fn server_name(has_display: bool) -> anyhow::Result<Option<String>> {
    with_server(has_display, |server, answer| {
        let (name, _vendor, _version, _specification): (String, String, String, String) =
            server.remote().call("GetServerInformation", &())?;
        let _ = answer.send(Ok(Some(name)));
        Ok(())
    })
}

type Answer<T> = anyhow::Result<Option<T>>;

/// The first answer that `work` sends. Neither zbus nor notify-rust can time out on a frozen bus,
/// so the work gets a thread that we can leave behind.
fn with_server<T: Send + 'static>(
    has_display: bool,
    work: impl FnOnce(&Server, &Sender<Answer<T>>) -> anyhow::Result<()> + Send + 'static,
) -> Answer<T> {
    let deadline = Instant::now() + DEADLINE;
    let (sender, answers) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let done = Server::find(has_display)
            .and_then(|server| server.map(|server| work(&server, &sender)).transpose());
        let _ = sender.send(done.map(|_| None));
    })?;
    let next = || answers.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    let answer =
        next().map_err(|_| anyhow!("the desktop did not answer in {} s", DEADLINE.as_secs()))?;
    // Let the work finish what it does after answering.
    let _ = next();
    answer
}

struct Server {
    connection: Connection,
    bus: String,
    owner: String,
}

impl Server {
    fn find(has_display: bool) -> anyhow::Result<Option<Self>> {
        let Ok(connection) = zbus::block_on(Connection::session()) else { return Ok(None) };
        let bus = Remote {
            connection: &connection,
            name: "org.freedesktop.DBus",
            path: "/org/freedesktop/DBus",
            interface: "org.freedesktop.DBus",
        };
        if !bus.call::<bool>("NameHasOwner", &(NOTIFICATIONS,))? {
            // Starting a server with no display hangs, and leaves its unit failed.
            if !has_display
                || !bus
                    .call::<Vec<String>>("ListActivatableNames", &())?
                    .iter()
                    .any(|name| name == NOTIFICATIONS)
            {
                return Ok(None);
            }
            bus.call::<u32>("StartServiceByName", &(NOTIFICATIONS, 0_u32))
                .context("the notification server did not start")?;
        }
        let (bus, owner) = (bus.call("GetId", &())?, bus.call("GetNameOwner", &(NOTIFICATIONS,))?);
        Ok(Some(Self { connection, bus, owner }))
    }

    fn remote(&self) -> Remote<'_> {
        Remote {
            connection: &self.connection,
            name: &self.owner,
            path: "/org/freedesktop/Notifications",
            interface: NOTIFICATIONS,
        }
    }

    /// No actions and no desktop-entry hint: with those, KDE and GNOME drop a toast when its
    /// sender exits.
    fn show(&self, message: &Message) -> anyhow::Result<ToastId> {
        let capabilities: Vec<String> = self.remote().call("GetCapabilities", &())?;
        let mut body = message.body.clone();
        if capabilities.iter().any(|capability| capability == "body-markup") {
            body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        }
        let icon =
            if message.news.worst().is_bad() { "dialog-warning" } else { "dialog-information" };
        let mut toast = Notification::new();
        toast
            .appname("trackt-health")
            .icon(icon)
            .summary(&message.summary)
            .body(&body)
            .urgency(urgency(&message.news));
        let id = toast.show().context("the notification server refused the toast")?.id();
        Ok(ToastId { bus: self.bus.clone(), server: self.owner.clone(), id })
    }
}

fn urgency(news: &News) -> Urgency {
    if news.worst().is_critical() {
        Urgency::Critical
    } else if !news.changes.is_empty() && news.items().all(|item| item.kind == Kind::CameAndWent) {
        Urgency::Low
    } else {
        Urgency::Normal
    }
}
