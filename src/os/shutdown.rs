//! Whether the host is going down. System services stop before the user's manager does, and no
//! file says so in time: `/run/nologin` comes only after the user's manager has gone.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use zbus::Connection;
use zbus::proxy::CacheProperties;

const BUS_TIMEOUT: Duration = Duration::from_secs(2);

#[zbus::proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_service = "org.freedesktop.systemd1",
    default_path = "/org/freedesktop/systemd1"
)]
trait Manager {
    #[zbus(property)]
    fn system_state(&self) -> zbus::Result<String>;
}

/// Only a clear yes counts: a bus that is missing or frozen must not silence an alert.
pub fn has_begun() -> bool {
    let (sender, answer) = mpsc::channel();
    // zbus cannot time out on a frozen bus, so the question gets a thread that we can leave behind.
    let _ = thread::Builder::new().spawn(move || drop(sender.send(zbus::block_on(system_state()))));
    matches!(answer.recv_timeout(BUS_TIMEOUT), Ok(Ok(state)) if state == "stopping")
}

async fn system_state() -> zbus::Result<String> {
    let bus = Connection::system().await?;
    let manager = ManagerProxy::builder(&bus).cache_properties(CacheProperties::No).build().await?;
    manager.system_state().await
}
