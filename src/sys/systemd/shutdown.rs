//! Whether the host is going down. System services stop before the user's manager does, and no
//! file says so in time: `/run/nologin` comes only after the user's manager has gone.

use std::time::Duration;

use zbus::Connection;
use zbus::proxy::CacheProperties;

use crate::sys::task::Task;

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

/// True only if systemd says so: a bus that is missing or frozen must not silence an alert.
pub fn has_begun() -> bool {
    let state = Task::start(|| zbus::block_on(system_state())).wait(BUS_TIMEOUT);
    matches!(state, Ok(Ok(state)) if state == "stopping")
}

async fn system_state() -> zbus::Result<String> {
    let bus = Connection::system().await?;
    let manager = ManagerProxy::builder(&bus).cache_properties(CacheProperties::No).build().await?;
    manager.system_state().await
}
