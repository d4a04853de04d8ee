//! Who hears what, and when.

use serde_json::json;

use crate::support::*;

#[test]
fn quiet_hours_follow_the_local_clock_and_show_in_the_status() {
    let hook = format!("{RECORDING_HOOK}quiet = ['22:00-07:00', 'Sat-Sun 00:00-10:00']");
    let host = Host::with("escalate_after = 1\nquiet = '22:00-07:00'", &hook);
    let desktop = Desktop::start(&host);
    // The clocks go back in this night.
    host.set("TZ", "CET-1CEST,M3.5.0,M10.5.0/3").at("2026-10-24 22:00:00").sees(&[DOWN]);
    assert!(host.holds_slot() && host.transitions() == ["OK -> DOWN  a"]);
    assert_has(host.call(&["status"]).stdout, "notify.phone until 2026-10-25 10:00");
    let status = host.status();
    assert_eq!(
        status["quiet"][0],
        json!({"channel": "toast", "until": "2026-10-25T06:00:00.000Z"})
    );
    assert_eq!(status["held"][0]["cause"], "quiet hours");
    for (time, toasts, calls) in [("06:59", 0, 0), ("07:00", 1, 0), ("10:00", 1, 1)] {
        host.at(&format!("2026-10-25 {time}:00")).run(1);
        assert_eq!((desktop.count(), host.hook_calls().len()), (toasts, calls), "{time}");
    }
}

#[test]
fn doctor_points_out_a_name_that_matches_no_check() {
    let host = Host::with("", &format!("{RECORDING_HOOK}checks = ['a*', 'config', 'bakup']"));
    let findings = host.call(&["doctor"]).exits(1).stdout;
    assert_has(&findings, "\"bakup\", which matches no check");
    assert_eq!(findings.matches("matches no check").count(), 1);
}
