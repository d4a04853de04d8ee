//! Makes up for a side effect of `OnFailure=`. systemd does not unload a unit while its handler is
//! starting, and release 252 does not look at it again afterwards. With a handler for all services,
//! the name of a `systemd-run` unit could then never be used again.

use zbus::proxy::CacheProperties;
use zbus::{Connection, OwnedObjectPath};

use crate::base::debug::OrLog;

/// The name comes first.
type ListRow =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);

#[zbus::proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_service = "org.freedesktop.systemd1",
    default_path = "/org/freedesktop/systemd1"
)]
trait Manager {
    fn list_units_by_patterns(
        &self,
        states: &[&str],
        patterns: &[&str],
    ) -> zbus::Result<Vec<ListRow>>;
    fn ref_unit(&self, name: &str) -> zbus::Result<()>;
}

/// Has systemd look again at each service that is not running, which it does when a reference to
/// the unit is dropped. That changes no unit's state: systemd unloads only what it would have.
pub fn ended_services() -> zbus::Result<()> {
    zbus::block_on(async {
        let bus = Connection::session().await?;
        let manager = ManagerProxy::builder(&bus).cache_properties(CacheProperties::No);
        let manager = manager.build().await?;
        for unit in manager.list_units_by_patterns(&["inactive", "failed"], &["*.service"]).await? {
            // The reference ends with our connection.
            manager.ref_unit(&unit.0).await.or_log("refer to a unit");
        }
        Ok(())
    })
}
