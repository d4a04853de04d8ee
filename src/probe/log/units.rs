//! The units whose entries a name stands for. `journalctl` takes any name as it is, and so finds
//! nothing under an alias, and none of the work that a timer or an umbrella has others do.

use std::collections::BTreeSet;

use glob::Pattern;

use crate::sys::systemd::{Bus, Unit, full_name};

/// What a manager says of a name.
pub enum Meaning {
    /// Names and patterns for `journalctl`.
    Units(BTreeSet<String>),
    /// It has no such unit now. It may have had, since a transient unit comes and goes.
    Unknown,
    /// Nothing can log under the name, for this reason.
    Silent(String),
}

pub fn look_up(name: &str, manager: &Bus) -> anyhow::Result<Meaning> {
    let full = full_name(name);
    let mut units = BTreeSet::new();
    if name.contains(['*', '?', '[']) {
        for matching in manager.matching(&Pattern::new(&full)?)? {
            gather(&manager.unit(&matching)?, manager, &mut units)?;
        }
        if units.is_empty() {
            return Ok(Meaning::Unknown);
        }
        // The pattern finds its own matches, even the instances that have ended.
        let pattern = Pattern::new(name)?;
        units.retain(|unit| !pattern.matches(unit));
        units.insert(name.to_owned());
        return Ok(Meaning::Units(units));
    }

    let unit = manager.unit(&full)?;
    if unit.load_state == "not-found" {
        return Ok(Meaning::Unknown);
    }
    if unit.load_state == "masked" && unit.is_inactive() {
        return Ok(Meaning::Silent(format!("{full} is masked")));
    }
    gather(&unit, manager, &mut units)?;
    if !units.iter().any(|name| can_have_processes(name)) {
        return Ok(Meaning::Silent(format!("{full} has no process, and no members")));
    }
    Ok(Meaning::Units(units))
}

/// Adds the unit under its real name, with what it starts and its members, and theirs in turn.
/// Whether they run just now does not matter, since they may have logged since the last run.
fn gather(unit: &Unit, manager: &Bus, units: &mut BTreeSet<String>) -> anyhow::Result<()> {
    if !units.insert(unit.name.clone()) {
        return Ok(());
    }
    if unit.accepts {
        units.insert(unit.name.replace(".socket", "@*.service"));
        return Ok(());
    }
    let is_umbrella = unit.is_a("target") || unit.remains_after_exit;
    let members = if is_umbrella { &unit.members[..] } else { &[] };
    for name in unit.triggers.iter().chain(members) {
        gather(&manager.unit(name)?, manager, units)?;
    }
    Ok(())
}

/// For a template such as `worker@`, the pattern that has its instances.
pub fn instances_of_template(name: &str) -> Option<String> {
    let full = full_name(name);
    let (stem, unit_type) = full.rsplit_once('.')?;
    if stem.ends_with('@') { Some(format!("{stem}*.{unit_type}")) } else { None }
}

/// False for the units that only start others. A socket may run a command, but that is not its work.
pub fn can_have_processes(name: &str) -> bool {
    let only_start = [".target", ".timer", ".path", ".socket", ".automount", ".device"];
    !only_start.iter().any(|suffix| name.ends_with(suffix))
}
