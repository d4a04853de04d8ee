//! What `pidfile` and `process` have in common, against real processes.

use std::time::Duration;

use crate::support::*;

/// Other tests' processes are in sight too, so each daemon gets a name of its own.
pub fn unique(host: &Host, name: &str) -> String {
    format!("{name}{}", host.home.parent().unwrap().file_name().unwrap().display())
}

pub fn start_daemon(host: &Host, words: &[&str]) -> Background {
    let daemon = Background::start(host.program(words[0]).args(&words[1..]));
    host.write("pid", format!("{}\n", daemon.0.id()));
    wait_until("the daemon sleeps", || process_state(daemon.0.id()) == Some('S'));
    daemon
}

fn send(daemon: &Background, signal: &str, state: char) {
    daemon.signal(signal);
    wait_until("the signal took effect", || process_state(daemon.0.id()) == Some(state));
}

/// File times are coarser than the clock.
pub fn let_time_pass() {
    std::thread::sleep(Duration::from_millis(60));
}

#[test]
fn a_stopped_dead_or_zombie_daemon_is_down_for_its_own_reason() {
    let host = Host::new();
    let name = unique(&host, "daemon");
    host.configure(&format!("[checks.file]\npidfile = 'pid'\n[checks.argv]\nprocess = ['sh', '{name}']\n[checks.beat]\nheartbeat = 'beat'\nmax_age = '1m'"));
    // Its child has the same arguments, and keeps the heartbeat fresh.
    host.write(&name, "(while kill -0 $$ && [ ! -e stop ]; do touch beat; sleep 0.1; done; touch stopped) 2>/dev/null & wait; read _ <fifo").sh("mkfifo fifo");
    let daemon = start_daemon(&host, &["sh", &name]);
    let both_find =
        |verdict, reason| host.finds("file", verdict, reason).finds("argv", verdict, reason);
    wait_until("it beats", || host.has("beat"));
    both_find("OK", "");
    send(&daemon, "STOP", 'T');
    both_find("DOWN", "is stopped").finds("beat", "OK", "");
    assert_eq!(process_state(daemon.0.id()), Some('T'), "a probe only looks");
    send(&daemon, "CONT", 'S');
    both_find("OK", "");

    wait_until("the child is gone", || host.write("stop", "").has("stopped"));
    let_time_pass();
    send(&daemon, "KILL", 'Z');
    both_find("DOWN", "zombie");
    drop(daemon);
    host.finds("file", "DOWN", "is gone").finds("argv", "DOWN", "no process matches");
    host.remove("pid").finds("file", "DOWN", "is missing");
}

#[test]
fn code_that_changes_under_a_daemon_is_degraded_until_it_restarts() {
    let changes = [
        "echo v2 >app.jar",
        "echo v2 >new; touch -d '-1 day' new; mv new app.jar",
        "rm app.jar",
        "cp /bin/sleep new; mv new daemon",
        "rm daemon",
    ];
    for (change, was_seen_before) in
        changes.into_iter().flat_map(|change| [(change, true), (change, false)])
    {
        let host = Host::checking("pidfile = 'pid'\nartifacts = ['app.jar', 'daemon']");
        let start = || {
            host.sh("echo v1 >app.jar; install /bin/sleep daemon");
            let_time_pass();
            start_daemon(&host, &[host.path("daemon").to_str().unwrap(), "600"])
        };
        let daemon = start();
        if was_seen_before {
            host.finds("a", "OK", "").sh("chmod 600 app.jar");
            host.finds("a", "OK", "");
        }
        let_time_pass();
        host.sh(change);
        assert_eq!(
            host.finds("a", "DEGRADED", "it runs old code").reading("a").matches(" +00:00").count(),
            2
        );
        drop(daemon);
        let _restarted = start();
        host.finds("a", "OK", "");
    }
}
