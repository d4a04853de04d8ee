//! The `unit` probe, against a real user manager.

use crate::support::*;

#[test]
fn a_probe_without_a_bus_is_unparseable() {
    Host::checking("unit = 'x'").finds("a", "UNPARSEABLE", "cannot ask the user manager");
    Host::checking("unit = '*'\nsystem = true").finds(
        "a",
        "UNPARSEABLE",
        "cannot ask the system manager",
    );
}

fn add_service(host: &Host, name: &str, settings: &str) {
    host.write(
        &format!("{UNITS}/{name}.service"),
        format!("[Unit]\nStartLimitIntervalSec=0\n[Service]\n{settings}\n"),
    );
    host.sh("systemctl --user daemon-reload");
}

#[test]
fn a_unit_that_fails_stops_is_unknown_or_loops_is_told_apart() {
    under_user_manager(|host| {
        host.configure("[checks.a]\nunit = 'app'").finds("a", "DOWN", "app.service does not exist");
        add_service(&host, "app", "ExecStart=sleep 600");
        host.finds("a", "DOWN", "is inactive").sh("systemctl --user start app");
        host.finds("a", "OK", "is active").sh("systemctl --user kill -s KILL app; while systemctl --user -q is-active app; do :; done");
        host.finds("a", "DOWN", "failed (signal)");

        add_service(
            &host,
            "app",
            "ExecStart=sh -c 'test -e healed && exec sleep 600'\nRestart=always",
        );
        host.sh("systemctl --user start app; until [ $(systemctl --user show -P NRestarts app) -ge 2 ]; do :; done; touch healed");
        wait_until("it stays up", || {
            host.sh("cat /proc/$(systemctl --user show -P MainPID app)/comm || true") == "sleep\n"
        });
        host.finds("a", "DEGRADED", "restarted").finds("a", "OK", "");

        add_service(&host, "job", "Type=oneshot\nExecStart=test -e healed");
        host.configure("[checks.a]\nunit = 'job.service'").sh("systemctl --user start job");
        host.finds("a", "OK", "is idle").remove("healed").sh("! systemctl --user start job");
        host.finds("a", "DOWN", "failed (exit-code)");
    });
}

#[test]
fn each_unit_that_fails_is_told_even_while_another_stays_failed() {
    under_user_manager(|host| {
        let desktop = Desktop::on_running_bus(&host);
        host.configure("[checks.a]\nunit = '*'").finds("a", "OK", "");
        for (count, name) in [(1, "one"), (2, "two")] {
            add_service(&host, name, "Type=oneshot\nExecStart=false");
            host.sh(&format!("! systemctl --user start {name}"));
            assert_has(host.run(3).read(SLOT), &format!("{name}.service failed"));
            assert_has(desktop.last().body, &format!("{name}.service failed"));
            assert_eq!((desktop.count(), host.log().len()), (count, count));
        }
        host.sh("systemctl --user reset-failed one");
        assert_eq!(host.run(1).log().len(), 2);
    });
}
