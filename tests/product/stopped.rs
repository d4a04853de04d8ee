//! A run is stopped, as by Ctrl-Z, while it holds a lock.

use crate::support::*;

/// A run that finds the monotonic clock ten minutes on.
fn much_later(host: &Host) -> Finished {
    host.call_under(&["unshare", "--time", "--monotonic=600", "--fork"], &["run"])
}

#[test]
fn later_runs_go_on_past_a_stopped_one_and_it_records_nothing_when_it_wakes() {
    with_own_mounts(|host| {
        let check = "command = 'cat a.json; rm hold && kill -STOP $PPID; true'\ntimeout = '4m'";
        host.configure(&format!("[checks.a]\n{check}\n{RECORDING_HOOK}")).sees(&[OK]);
        let mut stopped = Background::start(&mut host.write("hold", "").command(&["run"]));
        wait_until("it is stopped", || process_state(stopped.0.id()) == Some('T'));
        assert_has(host.says("a", DOWN).call(&["run"]).exits(0).stderr, "another run");

        for _ in 0..3 {
            assert_has(much_later(&host).exits(4).stderr, "an earlier run is stopped or stuck");
        }
        assert_eq!(host.hook_was_sent("own-files"), ["DEGRADED"]);
        assert!(host.holds_slot());

        // Its OK is older than the DOWN that has been notified.
        stopped.signal("CONT");
        assert_eq!(stopped.exit_code(), Some(0));
        assert_eq!(host.run(1).hook_was_sent("own-files"), ["DEGRADED", "OK"]);
        assert_eq!(host.hook_was_sent("a"), ["DOWN"]);
        assert_eq!(host.transitions_of("a"), ["OK -> DOWN  a"]);
    });
}

/// Its clocks run fast, so that it soon gives up waiting and breaks the state's lock.
fn break_the_lock(host: &Host, command: &[&str]) {
    let preload = format!("LD_PRELOAD={FAKETIME}");
    host.call_under(&["env", &preload, "FAKETIME=+0 x30"], command).exits(0);
}

#[test]
fn a_snooze_outwaits_a_run_that_is_stopped_in_mid_commit_and_is_not_undone_by_it() {
    for call in ["/^unlink", "openat", "fsync", "/^rename"] {
        let host = Host::with("", RECORDING_HOOK);
        host.sees(&[OK]).says("a", DOWN);
        let mut run = Stalled::before(&host, call, &in_state(".state.json.new"));
        host.call(&["status"]).exits(0);
        break_the_lock(&host, &["snooze", "1h"]);

        run.release(&host);
        assert_ne!(run.exit_code(), Some(0), "{call}");
        assert_eq!(host.run(1).status()["snoozes"].as_array().unwrap().len(), 1, "{call}");
        assert_eq!((host.transitions().len(), host.hook_calls().len()), (1, 0), "{call}");
    }
}

#[test]
fn a_run_that_lost_the_lock_cannot_commit_even_if_the_winner_wrote_no_state() {
    let host = Host::watching(&["a"]);
    let state = host.sees(&[OK]).says("a", DOWN).read(&in_state("state.json"));
    let mut run = Stalled::before(&host, "/^rename", &in_state(".state.json.new"));
    break_the_lock(&host, &["snooze", "off"]);
    run.release(&host);
    assert_ne!(run.exit_code(), Some(0));
    assert!(host.read(&in_state("state.json")) == state);
}

#[test]
fn status_answers_while_a_run_is_stopped_in_writing_last_run() {
    let host = Host::watching(&["a"]);
    let mut run = Stalled::before(host.run(1), "write", &in_state("last_run"));
    host.call(&["status"]).exits(0);
    run.release(&host);
    assert_eq!(run.exit_code(), Some(0));
}
