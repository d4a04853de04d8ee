//! The units in which a desktop starts applications. A game that crashes is no fault of the host.

use crate::sys::systemd::Unit;

/// The names follow <https://systemd.io/DESKTOP_ENVIRONMENTS/>. An autostarted program's unit is
/// named alike, but comes from a generator. `systemd-run --unit app-shop` has no random part.
pub fn is_application(unit: &Unit) -> bool {
    const SCOPES: [&str; 4] = ["app-", "snap.", "vte-spawn-", "gnome-launched-"];
    let name = unit.name.as_str();
    let is_random = |text: &str, length: usize| {
        text.len() >= length && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
    };
    let has_launchers_name =
        match name.strip_prefix("app-").and_then(|it| it.strip_suffix(".service")) {
            Some(rest) => match rest.split_once('@') {
                Some((_, "autostart")) => false,
                Some((id, instance)) => id.contains('.') || is_random(instance, 4),
                None => rest.rsplit_once('-').is_some_and(|(_, end)| is_random(end, 32)),
            },
            None if unit.is_a("scope") => SCOPES.iter().any(|start| name.starts_with(start)),
            // dbus-broker starts an application that has no unit of its own under such a name.
            None => name.starts_with("dbus-:"),
        };
    unit.is_transient && has_launchers_name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_launchers_transient_units_are_applications() {
        let is = |name: &str, is_transient| {
            is_application(&Unit { name: name.to_owned(), is_transient, ..Unit::default() })
        };
        for name in [
            "app-org.kde.kate@0a1b2c3d4e5f60718293a4b5c6d7e8f9.service",
            "app-steam@0a1b2c3d.service",
            "app-steam-0a1b2c3d4e5f60718293a4b5c6d7e8f9.service",
            "app-gnome-firefox-4021.scope",
            "dbus-:1.2-org.gnome.Nautilus@0.service",
        ] {
            assert!(is(name, true) && !is(name, false), "{name}");
        }
        for name in [
            "app-org.example.Sync@autostart.service",
            "run-r0a1b2c3d4e5f60718293a4b5c6d7e8f9.service",
            "run-u12.scope",
            "app-shop.service",
            "app-backup-20260101.service",
            "app-worker@1.service",
        ] {
            assert!(!is(name, true), "{name}");
        }
    }
}
