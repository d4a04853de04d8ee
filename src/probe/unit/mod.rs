//! A systemd unit, or all of them, as the manager sees it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Finding};
use super::kind::{Kind, Probe, ReadProbe};
use super::systemd::{self, ManagerProxy, ServiceProxy, UnitProxy};
use crate::keys::{Key, Section, Takes, values};
use crate::state::Remembered;
use crate::verdict::{Reading, Verdict};

pub const KIND: Kind = Kind { key: UNIT, options: &[&[SYSTEM]], read };

const UNIT: Key =
    Key::new("unit", Takes::Text("NAME"), "Watch a systemd user unit, or '*' for any that fails");
const SYSTEM: Key = Key::new("system", Takes::Switch, "Ask the system manager");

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

#[derive(Debug)]
struct Unit {
    name: String,
    system: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct UnitMemo {
    name: String,
    restarts: u32,
}

impl Remembered for UnitMemo {
    const TAG: &str = "unit";
}

fn read(section: &mut Section<'_>, _home: &Path) -> ReadProbe {
    Ok(Box::new(Unit {
        name: section.require(&UNIT, unit_name)?,
        system: section.take(&SYSTEM, values::boolean)?.unwrap_or(false),
    }))
}

fn unit_name(item: &toml_edit::Item) -> Result<String, String> {
    let name = values::string(item)?.trim().to_owned();
    if name != "*" && name.contains(['*', '?', '[']) {
        return Err("must be one unit's name, or \"*\" for all".to_owned());
    }
    Ok(name)
}

impl Probe for Unit {
    fn look(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let whose = if self.system { "system" } else { "user" };
        self.ask(attempt).with_context(|| format!("cannot ask the {whose} manager"))
    }
}

impl Unit {
    fn ask(&self, attempt: &Attempt) -> anyhow::Result<Finding> {
        let context = &attempt.context;
        let bus = if self.system { context.system_bus()? } else { context.user_bus()? };
        zbus::block_on(async {
            let manager = ManagerProxy::new(bus).await?;
            match self.name.as_str() {
                "*" => all_failed(&manager).await,
                name => one(&manager, &full_name(name), attempt.memo()).await,
            }
        })
    }
}

/// As with systemctl, a name with no type is a service.
fn full_name(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((_, suffix)) if UNIT_TYPES.contains(&suffix) => name.to_owned(),
        _ => format!("{name}.service"),
    }
}

async fn all_failed(manager: &ManagerProxy<'_>) -> anyhow::Result<Finding> {
    let failed = manager.list_units_filtered(&["failed"]).await?;
    let parts: BTreeSet<String> = failed.into_iter().map(|unit| unit.0).collect();
    let reading = if parts.is_empty() {
        Reading::new(Verdict::Ok, "no unit has failed")
    } else {
        Reading::with_reasons(Verdict::Down, parts.iter().map(|name| format!("{name} failed")))
    };
    Ok(Reading { parts, ..reading }.into())
}

async fn one(
    manager: &ManagerProxy<'_>,
    name: &str,
    last: Option<UnitMemo>,
) -> anyhow::Result<Finding> {
    let path = manager.load_unit(name).await?;
    let unit: UnitProxy<'_> = systemd::interface(manager, &path).await?;
    let service: ServiceProxy<'_> = systemd::interface(manager, &path).await?;

    let (load, active, detail) =
        (unit.load_state().await?, unit.active_state().await?, unit.sub_state().await?);
    let is_service = name.ends_with(".service");
    let result = if is_service { service.result().await? } else { detail.clone() };
    let restarts = if is_service { service.n_restarts().await? } else { 0 };
    let restarted = last.is_some_and(|last| last.name == name && restarts > last.restarts);
    let is_idle_job = async || {
        anyhow::Ok(
            is_service
                && result == "success"
                && service.service_type().await? == "oneshot"
                && !service.remain_after_exit().await?,
        )
    };

    let (verdict, state) = match active.as_str() {
        "failed" => (Verdict::Down, format!("failed ({result})")),
        "inactive" if load == "not-found" => (Verdict::Down, "does not exist".to_owned()),
        "inactive" if load != "loaded" => (Verdict::Down, format!("cannot be started ({load})")),
        "inactive" if is_idle_job().await? => {
            (Verdict::Ok, "is idle, with no failure on record".to_owned())
        }
        "inactive" => (Verdict::Down, "is inactive".to_owned()),
        _ if restarted || detail.starts_with("auto-restart") => {
            (Verdict::Degraded, format!("is being restarted by its manager (restart {restarts})"))
        }
        _ => (Verdict::Ok, format!("is {active} ({detail})")),
    };
    let reading = Reading::new(verdict, format!("{name} {state}"));
    Finding::remembering(reading, &UnitMemo { name: name.to_owned(), restarts })
}
