//! A systemd manager, asked over its bus.

pub mod logind;
pub mod shutdown;
pub mod systemctl;
mod unit;
pub mod unit_file;

use std::collections::{BTreeSet, HashMap};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use glob::Pattern;
use zbus::proxy::{Builder, CacheProperties, Defaults};
use zbus::{Connection, OwnedObjectPath, OwnedVariant, Proxy, connection, proxy};

pub use self::unit::{Exit, Stamp, Unit};
use super::files;

const MANAGER_PATH: &str = "/org/freedesktop/systemd1";

const UNIT_TYPES: [&str; 11] = [
    "service",
    "socket",
    "target",
    "device",
    "mount",
    "automount",
    "swap",
    "timer",
    "path",
    "slice",
    "scope",
];

/// The name, a description, and the load, active and sub state come first.
type ListRow =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);

#[proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_service = "org.freedesktop.systemd1"
)]
trait Systemd {
    fn list_units_filtered(&self, states: &[&str]) -> zbus::Result<Vec<ListRow>>;
    #[zbus(property)]
    fn userspace_timestamp(&self) -> zbus::Result<u64>;
    #[zbus(property)]
    fn unit_path(&self) -> zbus::Result<Vec<String>>;
}

#[proxy(
    interface = "org.freedesktop.DBus.Properties",
    default_service = "org.freedesktop.systemd1"
)]
trait Properties {
    /// With no interface, systemd gives those of all, as they were at one instant.
    fn get_all(&self, interface: &str) -> zbus::Result<HashMap<String, OwnedVariant>>;
}

#[proxy(
    interface = "org.freedesktop.systemd1.Service",
    default_service = "org.freedesktop.systemd1"
)]
trait Service {
    #[zbus(property)]
    fn n_restarts(&self) -> zbus::Result<u32>;
    #[zbus(property)]
    fn remain_after_exit(&self) -> zbus::Result<bool>;
    #[zbus(property, name = "MainPID")]
    fn main_pid(&self) -> zbus::Result<u32>;
}

pub struct Bus {
    /// Checks take turns. The system bus refuses a connection's 129th pending call, and systemd
    /// answers one at a time anyway.
    bus: Mutex<Connection>,
    /// Distinguishes this manager from an earlier one. A reload or a re-execution keeps it.
    pub started: u64,
}

pub struct Listed {
    pub name: String,
    pub active_state: String,
}

impl Bus {
    /// Like `systemctl --user`, it looks in the runtime folder first. Under `dbus-run-session` the
    /// session's bus is a private one, which the manager is not on.
    pub fn of_user() -> anyhow::Result<Self> {
        let socket =
            std::env::var_os("XDG_RUNTIME_DIR").map(|folder| Path::new(&folder).join("bus"));
        match socket.and_then(|socket| UnixStream::connect(socket).ok()) {
            Some(stream) => Self::on(connection::Builder::unix_stream(stream).build()),
            None => Self::on(Connection::session()),
        }
    }

    pub fn of_system() -> anyhow::Result<Self> {
        Self::on(Connection::system())
    }

    fn on(connecting: impl Future<Output = zbus::Result<Connection>>) -> anyhow::Result<Self> {
        // Its message has its source in it already.
        let bus = zbus::block_on(connecting).map_err(|error| anyhow::anyhow!("{error}"))?;
        let mut manager = Self { bus: Mutex::new(bus), started: 0 };
        manager.started = manager.ask(MANAGER_PATH, SystemdProxy::userspace_timestamp)?;
        Ok(manager)
    }

    /// It answers for a unit that is not in memory too, and for one that does not exist.
    pub fn unit(&self, name: &str) -> anyhow::Result<Unit> {
        let all = async |unit: &PropertiesProxy<'_>| unit.get_all("").await;
        Unit::from_properties(self.ask(&path_of(name), all)?)
    }

    /// The folders in which it looks for units.
    fn unit_path(&self) -> zbus::Result<Vec<String>> {
        self.ask(MANAGER_PATH, SystemdProxy::unit_path)
    }

    /// With no states, all that are in memory.
    pub fn units_in(&self, states: &[&str]) -> zbus::Result<Vec<Listed>> {
        let list = async |systemd: &SystemdProxy<'_>| systemd.list_units_filtered(states).await;
        let rows = self.ask(MANAGER_PATH, list)?;
        Ok(rows.into_iter().map(|row| Listed { name: row.0, active_state: row.3 }).collect())
    }

    /// The units that match and are in memory or wanted by another. systemd has no list of the
    /// instances that are enabled, so those are found by their links.
    pub fn matching(&self, pattern: &Pattern) -> anyhow::Result<BTreeSet<String>> {
        let mut names: BTreeSet<_> =
            self.units_in(&[])?.into_iter().map(|unit| unit.name).collect();
        for folder in self.unit_path()? {
            let links = glob::glob(&format!("{}/*.wants/*", Pattern::escape(&folder)))?;
            names.extend(links.flatten().map(|link| files::name_of(&link).to_string()));
        }
        names.retain(|name| pattern.matches(name) && !name.contains("@."));
        Ok(names)
    }

    /// Far cheaper than [`Self::unit`], as are the two below.
    pub fn restarts(&self, service: &str) -> zbus::Result<u32> {
        self.ask(&path_of(service), ServiceProxy::n_restarts)
    }

    pub fn remains_after_exit(&self, service: &str) -> zbus::Result<bool> {
        self.ask(&path_of(service), ServiceProxy::remain_after_exit)
    }

    pub fn main_pid(&self, service: &str) -> zbus::Result<u32> {
        self.ask(&path_of(service), ServiceProxy::main_pid)
    }

    fn ask<P, T>(
        &self,
        path: &str,
        question: impl AsyncFnOnce(&P) -> zbus::Result<T>,
    ) -> zbus::Result<T>
    where
        P: Defaults + From<Proxy<'static>>,
    {
        let bus = self.bus.lock().unwrap_or_else(PoisonError::into_inner);
        // A cache would subscribe to changes, which a single reading has no use for.
        let builder = Builder::new(&bus).cache_properties(CacheProperties::No);
        zbus::block_on(async { question(&builder.path(path.to_owned()).build().await?).await })
    }
}

/// As with systemctl, a name with no type is a service.
pub fn full_name(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((_, suffix)) if UNIT_TYPES.contains(&suffix) || suffix == "*" => name.to_owned(),
        _ => format!("{name}.service"),
    }
}

/// systemd's own escaping. Asking it for the path would double the round trips.
fn path_of(unit: &str) -> String {
    let escaped = unit.bytes().enumerate().map(|(index, byte)| {
        let is_plain = byte.is_ascii_alphabetic() || (byte.is_ascii_digit() && index > 0);
        if is_plain { char::from(byte).to_string() } else { format!("_{byte:02x}") }
    });
    format!("{MANAGER_PATH}/unit/{}", escaped.collect::<String>())
}
