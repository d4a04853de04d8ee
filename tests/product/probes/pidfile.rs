//! The `pidfile` probe.

use super::daemon::{let_time_pass, start_daemon};
use crate::support::*;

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
fn a_pid_file_from_a_container_is_unparseable() {
    let host = Host::checking("pidfile = 'pid'");
    host.write("pid", "1").finds("a", "UNPARSEABLE", "which here is init");
    // Only the host's own pid namespace shows kernel threads.
    if std::fs::read_to_string("/proc/2/comm").is_ok_and(|name| name == "kthreadd\n") {
        host.write("pid", "2").finds("a", "UNPARSEABLE", "a kernel thread (kthreadd)");
    }
    let code = "import threading, time; threading.Thread(target=time.sleep, args=[600]).start()";
    let threaded = Background::start(host.program("python3").args(["-c", code]));
    let threads = || host.sh(&format!("ls /proc/{0}/task | grep -vx {0} || true", threaded.0.id()));
    wait_until("it has a second thread", || !threads().is_empty());
    host.write("pid", threads()).finds("a", "UNPARSEABLE", "a thread of another process");
}
