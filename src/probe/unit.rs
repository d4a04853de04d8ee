//! A systemd unit, or all of them, as the manager sees it.

use std::collections::BTreeSet;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use zbus::Connection;
use zbus::wire::{OwnedObjectPath, OwnedVariant};

use super::Look;
use crate::os::bus::Remote;
use crate::state::{Memo, Remembered};
use crate::verdict::{Reading, Verdict};

const SYSTEMD: &str = "org.freedesktop.systemd1";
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

type ListedUnit =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct UnitMemo {
    name: String,
    restarts: u32,
}

impl Remembered for UnitMemo {
    const TAG: &str = "unit";
}

pub fn look(name: &str, system: bool, memo: Option<&Memo>) -> Look {
    let unreachable =
        || format!("cannot ask the {} manager", if system { "system" } else { "user" });
    let connection = if system {
        zbus::block_on(Connection::system())
    } else {
        zbus::block_on(Connection::session())
    };
    let connection = connection.with_context(unreachable)?;
    let manager = Remote {
        connection: &connection,
        name: SYSTEMD,
        path: "/org/freedesktop/systemd1",
        interface: "org.freedesktop.systemd1.Manager",
    };
    if name == "*" { all_failed(&manager) } else { one(&manager, &full_name(name), memo) }
        .with_context(unreachable)
}

/// As with systemctl, a name with no type is a service.
fn full_name(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((_, suffix)) if UNIT_TYPES.contains(&suffix) => name.to_owned(),
        _ => format!("{name}.service"),
    }
}

fn all_failed(manager: &Remote<'_>) -> Look {
    let failed: Vec<ListedUnit> = manager.call("ListUnitsFiltered", &(vec!["failed"],))?;
    let mut parts = BTreeSet::new();
    parts.extend(failed.into_iter().map(|unit| unit.0));
    let reading = if parts.is_empty() {
        Reading::new(Verdict::Ok, "no unit has failed")
    } else {
        Reading::with_reasons(Verdict::Down, parts.iter().map(|name| format!("{name} failed")))
    };
    Ok((Reading { parts, ..reading }, None))
}

fn one(manager: &Remote<'_>, name: &str, memo: Option<&Memo>) -> Look {
    // Unlike GetUnit, this also answers for a unit that is idle and so not in memory.
    let path: OwnedObjectPath = manager.call("LoadUnit", &(name,))?;
    let unit =
        Remote { path: path.as_str(), interface: "org.freedesktop.DBus.Properties", ..*manager };
    let get = |interface: &str, property: &str| {
        unit.call::<OwnedVariant>("Get", &(format!("{SYSTEMD}.{interface}"), property))
    };
    let word = |interface, property| anyhow::Ok(String::try_from(get(interface, property)?)?);

    let (load, active, detail) =
        (word("Unit", "LoadState")?, word("Unit", "ActiveState")?, word("Unit", "SubState")?);
    let is_service = name.ends_with(".service");
    let result = if is_service { word("Service", "Result")? } else { detail.clone() };
    let restarts = if is_service { u32::try_from(get("Service", "NRestarts")?)? } else { 0 };
    let restarted = match memo.and_then(Memo::read::<UnitMemo>) {
        Some(last) if last.name == name => restarts > last.restarts,
        _ => false,
    };
    let is_idle_job = || {
        anyhow::Ok(
            is_service
                && result == "success"
                && word("Service", "Type")? == "oneshot"
                && !bool::try_from(get("Service", "RemainAfterExit")?)?,
        )
    };

    let (verdict, state) = match active.as_str() {
        "failed" => (Verdict::Down, format!("failed ({result})")),
        "inactive" if load == "not-found" => (Verdict::Down, "does not exist".to_owned()),
        "inactive" if load != "loaded" => (Verdict::Down, format!("cannot be started ({load})")),
        "inactive" if is_idle_job()? => {
            (Verdict::Ok, "is idle, with no failure on record".to_owned())
        }
        "inactive" => (Verdict::Down, "is inactive".to_owned()),
        _ if restarted || detail.starts_with("auto-restart") => {
            (Verdict::Degraded, format!("is being restarted by its manager (restart {restarts})"))
        }
        _ => (Verdict::Ok, format!("is {active} ({detail})")),
    };
    Ok((
        Reading::new(verdict, format!("{name} {state}")),
        Some(Memo::of(&UnitMemo { name: name.to_owned(), restarts })?),
    ))
}
