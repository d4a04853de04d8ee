//! The built-in probes, against real processes, files, disks and units.

use std::time::Duration;

use crate::support::*;

/// Other tests' processes are in sight too, so each daemon gets a name of its own.
fn unique(host: &Host, name: &str) -> String {
    format!("{name}{}", host.home.parent().unwrap().file_name().unwrap().display())
}

fn start_daemon(host: &Host, words: &[&str]) -> Background {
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
fn let_time_pass() {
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
fn a_reused_pid_is_down() {
    with_own_mounts(|host| {
        host.configure("[checks.a]\npidfile = 'pid'");
        let first = start_daemon(&host, &["sleep", "600"]);
        let pid = first.0.id();
        host.finds("a", "OK", "");
        drop(first);
        let_time_pass();
        std::fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
        let stranger = Background::start(host.program("sleep").arg("600"));
        assert_eq!(stranger.0.id(), pid);
        host.finds("a", "DOWN", "was reused").finds("a", "DOWN", "was reused");

        // And when the first was never seen.
        host.sh("rm -r .local; touch -d '-1 hour' pid");
        host.finds("a", "DOWN", "was reused");
    });
}

#[test]
fn a_clock_step_does_not_flip_a_pid_file() {
    let host = Host::checking("pidfile = 'pid'\nartifacts = ['app.jar']");
    host.write("app.jar", "v1");
    let_time_pass();
    let _daemon = start_daemon(&host, &["sleep", "600"]);
    host.finds("a", "OK", "")
        .pass(100 * HOUR)
        .finds("a", "OK", "")
        .pass(-200 * HOUR)
        .finds("a", "OK", "");
}

#[test]
fn a_pid_file_without_a_pid_is_never_ok() {
    let host = Host::checking("pidfile = 'pid'");
    for content in ["0", "-1", "", " \n", "not running", "99999999999999999999"] {
        host.write("pid", content).finds("a", "UNPARSEABLE", "the pid file");
    }
    host.write("pid", format!("\u{feff} {}\r\n/var/lib/more\r\n", std::process::id()))
        .finds("a", "OK", "");
}

#[test]
fn a_process_is_matched_by_its_program_and_whole_arguments() {
    let host = Host::new();
    let script = unique(&host, "twatch.py");
    // `own` is a check of this very run with the wanted arguments.
    host.configure(&format!("[checks.a]\nprocess = ['python3', '{script}']\nafter = 'gate'\n[checks.gate]\nformat = 'exit'\ncommand = 'sleep 0.3'\n\
        [checks.own]\nformat = 'exit'\ncommand = ['~/python3', '-c', 'sleep 1; true', '{script}']"));
    host.write(&script, "read _ <fifo")
        .write(&format!("{script}.bak"), "read _ <fifo")
        .sh("mkfifo fifo; ln -s /bin/sh python3");
    let python = host.path("python3").display().to_string();
    let _decoys = [
        start_daemon(&host, &["tail", "-f", &script]),
        start_daemon(&host, &[&python, &format!("{script}.bak")]),
    ];
    host.finds("a", "DOWN", "no process matches");
    let _daemon = start_daemon(&host, &[&python, "-u", host.path(&script).to_str().unwrap()]);
    host.finds("a", "OK", "");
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

#[test]
fn a_heartbeat_is_down_when_missing_stale_or_from_the_future() {
    let host = Host::checking("heartbeat = '~/beat'\nmax_age = '3m'");
    host.finds("a", "DOWN", "is missing").touch("beat").finds("a", "OK", "");
    host.pass(4 * MINUTE).finds("a", "DOWN", "more than 3m ago").touch("beat").finds("a", "OK", "");
    host.pass(-10 * MINUTE).finds("a", "DOWN", "in the future");
}

#[test]
fn a_memo_that_cannot_be_read_counts_as_none() {
    let host = Host::checking("heartbeat = 'beat'\nmax_age = '3m'");
    let file = in_state("state.json");
    let stored = || serde_json::from_str::<serde_json::Value>(&host.read(&file)).unwrap();
    host.run(1);
    let memo = stored()["checks"]["a"]["memo"].clone();
    assert_eq!(memo["heartbeat"]["excused"], false);
    for unreadable in [r#"{"sundial": {}}"#, r#"{"heartbeat": {"boot": 7}}"#, "[1]"] {
        let mut state = stored();
        state["checks"]["a"]["memo"] = serde_json::from_str(unreadable).unwrap();
        host.write(&file, state.to_string()).run(1);
        assert_eq!(stored()["checks"]["a"]["memo"], memo);
    }
    assert_eq!(host.transitions(), ["OK -> DOWN  a"]);
    assert_eq!(stored()["checks"]["a"]["streak"], 4);
}

/// A time namespace shows the kernel's own record of having been suspended.
fn run_having_slept(host: &Host, seconds: i64) -> String {
    host.call_under(&["unshare", "--time", "--fork", "--boottime", &seconds.to_string()], &["run"])
        .exits(0);
    host.check("a")["verdict"].as_str().unwrap().to_owned()
}

#[test]
fn a_heartbeat_gets_time_to_catch_up_after_a_sleep() {
    with_own_mounts(|_| {
        for (slept, catches_up) in [(8 * HOUR, true), (8 * HOUR, false), (10 * MINUTE, true)] {
            let host = Host::checking("heartbeat = 'beat'\nmax_age = '3m'");
            host.touch("beat").run(1).pass(slept);
            assert_eq!(run_having_slept(&host, slept), "OK");
            host.pass(5 * MINUTE);
            if catches_up {
                host.touch("beat");
            }
            assert_eq!(run_having_slept(&host, slept), if catches_up { "OK" } else { "DOWN" });
            let observed = host.call(&["history", "--json"]).json()["checks"][0]["ok_seconds"]
                .as_i64()
                .unwrap();
            assert!(observed < HOUR, "the sleep counted as uptime");
        }
    });
}

#[test]
fn a_laptop_that_is_awake_two_hours_a_day_still_reports_a_missed_backup() {
    with_own_mounts(|host| {
        host.configure("[checks.a]\nheartbeat = 'beat'\nmax_age = '26h'").touch("beat");
        let bad_runs_by_day = [0, 1, 2].map(|day| {
            let bad = (0..24)
                .filter(|_| run_having_slept(host.pass(5 * MINUTE), day * 22 * HOUR) != "OK")
                .count();
            host.pass(22 * HOUR);
            bad
        });
        // On the second day it falls due at the very last run. On the third, grace is 30m at most.
        assert!(matches!(bad_runs_by_day, [0, 0 | 1, 18..=24]), "{bad_runs_by_day:?}");
    });
}

#[test]
fn a_disk_is_degraded_under_its_limit_and_down_under_a_fifth_or_out_of_inodes() {
    with_own_mounts(|host| {
        host.configure("[checks.share]\ndisk = 'd'\nmin_free = '50%'\n[checks.size]\ndisk = 'd'\nmin_free = '5 mb'");
        let both_find =
            |verdict, reason| host.finds("share", verdict, reason).finds("size", verdict, reason);
        both_find("UNPARSEABLE", "cannot look at")
            .sh("mkdir d; mount -t tmpfs -o size=10000k,nr_inodes=3 tmpfs d");
        both_find("OK", "10.2 MB free").sh("head -c 6000000 /dev/zero >d/f");
        both_find("DEGRADED", "under the limit").sh("head -c 9500000 /dev/zero >d/f");
        both_find("DOWN", "under the limit").sh(": >d/f; touch d/g");
        both_find("DOWN", "out of inodes");
    });
}

#[test]
fn a_probe_without_a_bus_is_unparseable() {
    Host::checking("unit = 'x'").finds("a", "UNPARSEABLE", "cannot ask the user manager");
    Host::checking("unit = '*'\nsystem = true").finds(
        "a",
        "UNPARSEABLE",
        "cannot ask the system manager",
    );
}

#[test]
fn a_probe_that_panics_is_unparseable_and_the_run_goes_on() {
    under_user_manager(|host| {
        host.configure("toast = false\n[checks.a]\nunit = '*'\ntimeout = '1h'");
        // zbus panics if it cannot start a thread. A user namespace has its own count of them.
        let reading_with = |threads: u32| {
            let limit = format!("--nproc={threads}");
            let wrapper = ["unshare", "--map-current-user", "prlimit", &limit];
            host.sh("rm -rf .local/state");
            host.call_under(&wrapper, &["run"]).exits(0);
            host.reading("a")
        };
        let panicked = (2..=6).map(reading_with).find(|reading| reading.contains("panicked"));
        assert_has(panicked.unwrap(), "UNPARSEABLE: its probe panicked: ");
        assert_eq!(host.transitions(), ["OK -> UNPARSEABLE  a"]);
    });
}

#[test]
fn a_probe_without_permission_is_unparseable() {
    under_user_manager(|host| {
        host.configure("[checks.beat]\nheartbeat = 'closed/f'\nmax_age = '1h'\n[checks.pid]\npidfile = 'closed/f'").sh("mkdir -m 0 closed");
        host.finds("beat", "UNPARSEABLE", "Permission denied").finds(
            "pid",
            "UNPARSEABLE",
            "Permission denied",
        );
    });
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
