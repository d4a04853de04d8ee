//! The parts of systemd's D-Bus interface that the unit probe reads.

use zbus::proxy;
use zbus::proxy::CacheProperties;
use zbus::wire::OwnedObjectPath;

/// The name comes first.
pub type ListedUnit =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);

#[proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_service = "org.freedesktop.systemd1",
    default_path = "/org/freedesktop/systemd1"
)]
pub trait Manager {
    /// Unlike GetUnit, this also answers for a unit that is idle and so not in memory.
    fn load_unit(&self, name: &str) -> zbus::Result<OwnedObjectPath>;
    fn list_units_filtered(&self, states: &[&str]) -> zbus::Result<Vec<ListedUnit>>;
}

#[proxy(interface = "org.freedesktop.systemd1.Unit", default_service = "org.freedesktop.systemd1")]
pub trait Unit {
    #[zbus(property)]
    fn load_state(&self) -> zbus::Result<String>;
    #[zbus(property)]
    fn active_state(&self) -> zbus::Result<String>;
    #[zbus(property)]
    fn sub_state(&self) -> zbus::Result<String>;
}

#[proxy(
    interface = "org.freedesktop.systemd1.Service",
    default_service = "org.freedesktop.systemd1"
)]
pub trait Service {
    #[zbus(property)]
    fn result(&self) -> zbus::Result<String>;
    #[zbus(property)]
    fn n_restarts(&self) -> zbus::Result<u32>;
    #[zbus(property, name = "Type")]
    fn service_type(&self) -> zbus::Result<String>;
    #[zbus(property)]
    fn remain_after_exit(&self) -> zbus::Result<bool>;
}

/// One interface of the unit at `path`. A cache would subscribe to changes, which one look has no
/// use for.
pub async fn interface<P>(manager: &ManagerProxy<'_>, path: &OwnedObjectPath) -> zbus::Result<P>
where
    P: proxy::Defaults + From<zbus::Proxy<'static>>,
{
    let builder = proxy::Builder::new(manager.inner().connection());
    builder.path(path.clone()).cache_properties(CacheProperties::No).build().await
}
