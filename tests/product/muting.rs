//! The attention budget: snoozes, acks, flapping, confirmation and reminders.

use crate::support::*;

#[test]
fn a_snooze_holds_everything_but_the_log_and_then_tells_once() {
    let host = Host::with("", RECORDING_HOOK);
    let desktop = Desktop::start(&host);
    host.call(&["snooze", "1h"]).exits(0);
    host.says("a", DOWN).tick(11);
    assert_eq!(
        (desktop.count(), host.hook_calls().len(), host.has(SLOT), host.log().len()),
        (0, 0, false, 1)
    );
    assert_has(host.call(&["status"]).stdout, "every check until 2");
    host.tick(3);
    assert_eq!(
        (desktop.only().urgency, host.hook_calls().len(), host.holds_slot()),
        (CRITICAL, 1, true)
    );
}

#[test]
fn snoozing_one_check_leaves_the_others_audible() {
    let host = Host::watching(&["a", "b"]);
    let desktop = Desktop::start(&host);
    host.call(&["snooze", "2h", "a"]).exits(0);
    host.says("b", DEGRADED).sees(&[DOWN; 3]);
    assert_lacks(desktop.only().text() + &host.read(SLOT), "DOWN");
    host.call(&["snooze", "off", "a"]).exits(0);
    assert_has(host.run(2).read(SLOT), "a is DOWN");
    assert_eq!(desktop.count(), 2);
    assert_has(host.call(&["snooze", "1h", "typo"]).exits(1).stderr, "no check named `typo`");
}

#[test]
fn an_outage_inside_a_snooze_is_only_logged_and_a_recovery_still_cleans_up() {
    let host = Host::watching(&["a", "b"]);
    let desktop = Desktop::start(&host);
    host.write(SLOT, INFO).sees(&[DOWN; 3]).call(&["snooze", "1h"]).exits(0);
    host.says("b", DOWN).run(1).says("b", OK).sees(&[OK]);
    assert_eq!((host.read(SLOT).as_str(), desktop.count(), host.log().len()), (INFO, 1, 4));
    host.pass(2 * HOUR).run(2);
    assert_eq!(desktop.count(), 2);
    assert!(desktop.last().summary.ends_with(": a is OK again"));
}

#[test]
fn an_ack_frees_the_slot_at_once_and_lasts_until_things_worsen_or_recover() {
    let host = Host::with("remind_every = '10m'", "");
    let desktop = Desktop::start(&host);
    host.write(SLOT, INFO).sees(&[DEGRADED; 3]).call(&["ack"]).exits(0);
    assert_eq!(host.read(SLOT), INFO);
    assert_has(host.read(ATTENTION_LOG), "was acknowledged");
    assert_has(host.tick(6).call(&["status"]).stdout, "acknowledged until");
    assert_eq!((host.read(SLOT).as_str(), desktop.count()), (INFO, 1));

    assert!(host.sees(&[DOWN]).holds_slot());
    host.call(&["ack", "a"]).exits(0);
    assert!(host.sees(&[OK, DOWN, DOWN, DOWN]).holds_slot());
    assert_eq!(desktop.count(), 4);
}

#[test]
fn a_snooze_or_an_ack_is_not_lost_to_a_run_in_progress() {
    let wait = "touch waiting; while [ -e hold ]; do sleep 0.05; done";
    let in_a_check = format!("[checks.slow]\nformat = 'exit'\ncommand = '{wait}'");
    let in_a_hook = format!("[notify.slow]\non = 'run'\ncommand = '{wait}'");
    for slow in [in_a_check, in_a_hook] {
        let host = Host::with("", &slow);
        host.sees(&[DOWN; 3]).remove("waiting").write("hold", "");
        let mut run = Background::start(&mut host.command(&["run"]));
        wait_until("the run waits", || host.has("waiting"));
        host.call(&["ack"]).exits(0);
        host.call(&["snooze", "1h"]).exits(0);
        assert!(!host.remove("hold").has(SLOT));
        assert_eq!(run.exit_code(), Some(0));
        let check = host.check("a");
        assert!(
            check["acked"] == true
                && check["snoozed_until"].is_string()
                && check["streak"] == 4
                && !host.has(SLOT),
            "{check}"
        );
    }
}

#[test]
fn a_flapping_check_is_told_a_few_times_and_last_as_it_settled() {
    for (settled, word) in [(OK, "OK"), (DOWN, "DOWN")] {
        let host = Host::watching(&["a"]);
        let desktop = Desktop::start(&host);
        host.sees(&[DOWN, OK].repeat(20)).sees(&[settled; 14]);
        assert_eq!(desktop.count(), 7);
        assert_has(&desktop.toasts()[5].summary, "a is flapping");
        assert_has(desktop.last().summary, &format!("a has settled on {word}"));
        assert_eq!(host.holds_slot(), settled == DOWN);
    }
}

#[test]
fn a_day_of_flapping_gives_few_toasts_a_full_log_and_one_lasting_request() {
    for pattern in [&[DOWN, OK][..], &[DOWN, DOWN, OK], &[DOWN, DOWN, DOWN, OK, OK, OK]] {
        let host = Host::watching(&["a"]);
        let desktop = Desktop::start(&host);
        host.write(SLOT, INFO);
        let day = pattern.iter().cycle().take(288);
        let slots: Vec<String> =
            day.map(|output| host.says("a", output).tick(1).read(SLOT)).collect();
        assert!(
            host.holds_slot() && slots[36..].iter().all(|slot| *slot == slots[36]),
            "{pattern:?}"
        );
        host.tick(14);
        assert!(desktop.count() <= 8, "{:#?}", desktop.toasts());
        assert_eq!(
            (host.transitions().len(), host.read(SLOT).as_str()),
            (2 * 288 / pattern.len(), INFO)
        );
    }
}

#[test]
fn a_reading_is_only_pending_until_it_is_confirmed() {
    let host = Host::with("", "confirm_after = 2\nrecover_after = 3");
    let desktop = Desktop::start(&host);
    assert_has(
        host.sees(&[DOWN, OK, DOWN]).call(&["status"]).exits(0).stdout,
        "pending DOWN for 1 run",
    );
    assert_eq!((host.log().len(), desktop.count()), (0, 0));
    assert!(host.sees(&[DOWN, DOWN, OK, OK, DOWN, OK, OK]).holds_slot());
    assert_eq!((host.log().len(), desktop.count()), (1, 1));
    assert!(!host.sees(&[OK]).has(SLOT));
}

#[test]
fn a_reminder_repeats_the_toast_and_the_hooks_but_not_the_log() {
    let host = Host::with("", &format!("remind_every = '1h'\n{RECORDING_HOOK}"));
    let desktop = Desktop::start(&host);
    host.says("a", DOWN).tick(26);
    assert_eq!((desktop.count(), host.hook_calls().len(), host.log().len()), (3, 3, 1));
    assert_has(desktop.last().summary, "a is still DOWN");
}

#[test]
fn switching_toasts_off_stops_nothing_else() {
    for (above, variable) in [("toast = false", ""), ("", "off"), ("toast = true", "OFF")] {
        let host = Host::with(above, RECORDING_HOOK);
        let desktop = Desktop::start(&host);
        host.set("TRACKT_NOTIFY", variable).sees(&[DOWN; 4]).call(&["test"]).exits(0);
        assert_eq!(
            (desktop.count(), host.transitions().len(), host.holds_slot(), host.hook_calls().len()),
            (0, 1, true, 2)
        );
        assert_has(host.call(&["status"]).stdout, "toasts     switched off");
    }
    let host = Host::watching(&["a"]);
    assert_has(
        host.set("TRACKT_NOTIFY", "0").call(&["run"]).exits(0).stderr,
        "TRACKT_NOTIFY=0 is ignored",
    );
}
