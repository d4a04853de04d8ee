//! The service's own settings.

use crate::support::*;

fn installed_with(host: &Host, settings: &str) {
    host.write(
        &format!("{UNITS}/trackt-health.service.d/mine.conf"),
        format!("[Unit]\nOnFailure=failed.service\n[Service]\n{settings}\n"),
    );
    host.write(&format!("{UNITS}/failed.service"), "[Service]\nExecStart=touch ended-as-failed\n");
    host.configure(&host.stanza("a")).call(&["install"]).exits(0);
}

fn property(host: &Host, name: &str) -> String {
    host.sh(&format!("systemctl --user show -P {name} trackt-health.service")).trim().to_owned()
}

#[test]
fn checks_get_the_lowest_share_of_the_disk_that_cannot_starve() {
    under_user_manager(|host| {
        host.configure("[checks.a]\nformat = 'exit'\ncommand = 'ionice >class'");
        host.call(&["install"]).exits(0);
        assert_eq!(host.read("class"), "best-effort: prio 7\n");
        // Only a booted host lets a user manager see a kill for memory.
        assert_eq!(property(&host, "OOMPolicy"), "continue");
    });
}

#[test]
fn a_stop_is_no_failure_and_no_verdict_but_a_run_that_takes_too_long_fails() {
    under_user_manager(|host| {
        installed_with(&host, "");
        host.configure("[checks.a]\ncommand = 'touch started; exec sleep 600'");
        host.sh("systemctl --user start --no-block trackt-health.service");
        wait_until("the check runs", || host.has("started"));
        host.sh("systemctl --user stop trackt-health.service");
        assert_eq!(property(&host, "Result"), "success");
        assert_eq!((host.log().len(), host.has("ended-as-failed")), (0, false));

        let drop_in = format!("{UNITS}/trackt-health.service.d/short.conf");
        host.write(&drop_in, "[Service]\nTimeoutStartSec=500ms\n");
        host.sh("systemctl --user daemon-reload; ! systemctl --user start trackt-health.service");
        assert_eq!(property(&host, "Result"), "timeout");
        wait_until("OnFailure= is set off", || host.has("ended-as-failed"));
    });
}
