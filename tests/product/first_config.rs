//! The config that `install` writes where there is none.

use crate::support::*;

fn check_names(host: &Host) -> Vec<String> {
    let config = host.read(CONFIG);
    let names = config.lines().filter_map(|line| line.strip_prefix("[checks.")?.strip_suffix(']'));
    names.map(str::to_owned).collect()
}

#[test]
fn it_leaves_out_what_the_host_cannot_answer_and_opens_no_network_socket() {
    let host = Host::new();
    host.script("bin/trackt", &format!("echo '{OK}'"));
    let strace = ["strace", "-f", "-e", "trace=socket", "-o", "sockets"];
    let output = host.call_under(&strace, &["install"]).exits(0).stdout;
    assert_has(output, "It leaves out the system's units: cannot ask the system manager");
    assert_eq!(check_names(&host), ["trackt", "disk", "memory"]);
    assert_has(host.read("sockets"), "AF_UNIX");
    assert_lacks(host.read("sockets"), "AF_INET");

    let edited = host.read(CONFIG).replace("10%", "1%");
    host.configure(&edited).call(&["install"]).exits(0);
    assert_eq!(host.read(CONFIG), edited);
}

#[test]
fn units_that_have_failed_already_are_named_with_commands_that_work() {
    under_user_manager(|host| {
        let fail = r"! systemd-run --user --wait --unit 'old\x2djob' false";
        host.sh(fail);
        // As after `su`: the timer's bus counts, not this shell's.
        let elsewhere = ["env", "DBUS_SESSION_BUS_ADDRESS=unix:path=no-bus"];
        let output = host.call_under(&elsewhere, &["install"]).exits(0).stdout;
        assert_eq!(check_names(&host), ["disk", "user-units", "memory"]);
        host.sh("systemctl --user stop trackt-health.timer");
        let follow = |advice| {
            let command = output.lines().find_map(|line| line.trim().strip_prefix(advice)).unwrap();
            host.sh(&format!("PATH=~/.local/bin:$PATH; {command}"));
            host.finds("user-units", "OK", "");
        };
        assert_has(host.reading("user-units"), r"DOWN: old\x2djob.service failed");
        follow("To clear them:");
        host.sh(fail);
        follow("To ignore them:");
    });
}

#[test]
fn it_watches_trackts_unit_which_sees_a_stop_that_trackt_does_not() {
    under_user_manager(|host| {
        host.script("bin/trackt", &format!("echo '{OK}'"));
        host.write(
            &format!("{UNITS}/trackt-watcher.service"),
            "[Service]\nType=exec\nExecStart=sleep 600",
        );
        host.sh("systemctl --user start trackt-watcher");
        host.call(&["install"]).exits(0);
        host.sh("systemctl --user stop trackt-health.timer");
        host.finds("trackt-watcher", "OK", "").sh("systemctl --user kill -s STOP trackt-watcher");
        wait_until("it is seen", || host.run(1).reading("trackt-watcher").contains("is frozen"));
        host.finds("trackt", "OK", "");
    });
}

#[test]
fn add_writes_the_same_first_checks_as_install_but_only_to_the_usual_config() {
    let add = |name: &str, more: &[&str]| {
        let host = Host::new();
        host.script("bin/trackt", &format!("echo '{OK}'"));
        host.call(&[&["add", name, "--disk", "/"], more].concat()).exits(0);
        host
    };
    assert_eq!(check_names(&add("root", &[])), ["trackt", "disk", "memory", "root"]);
    assert_eq!(check_names(&add("disk", &[])), ["trackt", "memory", "disk"]);
    let output = Host::new().call(&["add", "disk", "--disk", "/"]).stdout;
    assert_has(output, "To watch that too: trackt-health add host-disk --disk '*'");
    assert_eq!(check_names(&add("trackt", &[])), ["disk", "memory", "trackt"]);
    assert_eq!(check_names(&add("root", &["--config", CONFIG])), ["root"]);
}
