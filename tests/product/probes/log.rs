//! The `log` and `journal` probes, against real files, logrotate and journald.

use crate::support::*;

const KEYS: &str = "log = 'app.log'\nmatch = 'ERROR|panic'\nignore = ['connection reset']";

#[test]
fn new_errors_are_down_for_the_hold_and_other_lines_leave_the_state_alone() {
    let host = Host::checking(KEYS);
    host.write("app.log", "ERROR old\n").run(2);
    let quiet = host.read(&in_state("state.json"));
    host.sh("echo fine >>app.log; echo 'ERROR connection reset' >>app.log");
    assert_eq!(host.finds("a", "OK", "").read(&in_state("state.json")), quiet);
    assert_lacks(host.call(&["run", "-v"]).stderr, "log: reading");

    host.sh("echo 'ERROR one' >>app.log; echo 'panic: two' >>app.log");
    host.finds("a", "DOWN", "app.log; panic: two; ERROR one");
    host.pass(59 * MINUTE).finds("a", "DOWN", "2 matching lines");
    host.pass(2 * MINUTE).finds("a", "OK", "");
}

#[test]
fn show_has_the_lines_after_a_match_for_the_whole_hold() {
    let host = Host::checking(KEYS);
    host.touch("app.log").run(1).write("app.log", "earlier\nERROR in pay\n  File \"shop.py\"\n");
    host.finds("a", "DOWN", "ERROR in pay");
    host.sh("echo '    connect(TOKEN=s3cretvalue)' >>app.log; echo 'OSError: no disk' >>app.log");
    let state = host.run(1).read(&in_state("state.json"));
    assert_lacks(state, "s3cretvalue");

    let shown = host.pass(59 * MINUTE).run(1).call(&["show", "a"]).stdout;
    for line in ["  File \"shop.py\"", "connect(TOKEN=[hidden]", "OSError: no disk"] {
        assert_has(&shown, line);
    }
    assert_lacks(shown, "earlier");
    host.pass(2 * MINUTE).sh("echo ERROR anew >>app.log");
    assert_lacks(host.run(1).call(&["show", "a"]).stdout, "shop.py");
}

#[test]
fn no_line_is_lost_or_doubled_when_either_of_our_files_is_lost() {
    let host = Host::checking(KEYS);
    host.write("app.log", "").run(1).sh("echo ERROR 1 >>app.log");
    let before = host.read(&in_state("state.json"));
    host.finds("a", "DOWN", "1 matching line").write(&in_state("state.json"), before);
    host.finds("a", "DOWN", "1 matching line").remove(&in_state("last_run"));
    host.sh("echo ERROR 2 >>app.log");
    host.finds("a", "DOWN", "2 matching lines");
}

#[test]
fn forget_ends_the_hold_at_once_and_loses_no_later_line() {
    let host = Host::checking(KEYS);
    host.touch("app.log").run(1).sh("echo ERROR seen >>app.log");
    host.finds("a", "DOWN", "ERROR seen").sh("echo ERROR before >>app.log");
    host.call(&["forget", "a"]).exits(0);
    assert_has(host.reading("a"), "OK");
    host.sh("echo ERROR after >>app.log");
    host.finds("a", "DOWN", "1 matching line").finds("a", "DOWN", "ERROR after");
}

#[test]
fn logrotate_loses_no_line_in_any_of_its_ways() {
    let plain = ["create", "copytruncate", "nocreate", "create\ndateext"];
    let compressed = ["compress\ndelaycompress", "compress\ncreate", "compress\ncopytruncate"];
    for way in plain.into_iter().chain(compressed) {
        let host = Host::checking(KEYS);
        host.write("rules", format!("{} {{\nrotate 3\n{way}\n}}", host.path("app.log").display()));
        host.write("app.log", "ERROR old\n").run(1);
        host.sh("echo ERROR 1 >>app.log; chmod go-w . rules; /usr/sbin/logrotate -f -s kept rules");
        host.finds("a", "DOWN", "1 matching line").sh("echo 'ERROR 2, a longer one' >>app.log");
        host.finds("a", "DOWN", "2 matching lines");
    }
}

#[test]
fn a_log_that_cannot_be_read_is_unparseable_but_for_one_run_without_it() {
    let host = Host::checking(KEYS);
    host.finds("a", "UNPARSEABLE", "app.log does not exist").touch("app.log");
    host.finds("a", "OK", "").remove("app.log").finds("a", "OK", "");
    host.finds("a", "UNPARSEABLE", "does not exist").sh("mkfifo app.log");
    host.finds("a", "UNPARSEABLE", "is not a regular file");
}

#[test]
fn a_long_line_is_read_in_bounded_memory() {
    let host = Host::checking(KEYS);
    host.touch("app.log").run(1);
    host.sh("head -c 60000000 /dev/zero | tr '\\0' ' ' >>app.log; echo ERROR >>app.log");
    host.call_under(&["prlimit", "--data=40000000"], &["run"]).exits(0);
    assert_has(host.reading("a"), "DOWN: 1 matching line");
}

#[test]
fn a_pattern_that_is_missing_or_wrong_is_refused() {
    for (flags, cause) in [
        (&[][..], "needs --match"),
        (&["--match", "(a"], "must be a regular expression: unclosed group"),
        (&["--match", "a", "--ignore", "reset|"], "matches every line"),
    ] {
        assert_has(Host::new().call(&[&["add", "a", "--log", "f"], flags].concat()).stderr, cause);
    }
}

/// A journald of the test's own. It reads no kernel log.
fn start_journald(host: &Host) -> Background {
    host.sh("mount -t tmpfs none /run; mount -t tmpfs none /var/log; mkdir -p /run/systemd/journald.conf.d
        printf '[Journal]\\nReadKMsg=no\\nAudit=\\n' >/run/systemd/journald.conf.d/test.conf");
    let journald = Background::start(&mut host.program("/lib/systemd/systemd-journald"));
    wait_until("it has started", || host.sh("journalctl -q").contains("Journal started"));
    journald
}

/// Logs about a unit, as its manager does, and waits until that is stored.
fn log_about(host: &Host, unit: &str, priority: u8, message: &str) {
    let stored = || host.sh("journalctl -q -o export --output-fields=PRIORITY").len();
    let before = stored();
    host.write("entry", format!("{unit}\nPRIORITY={priority}\nMESSAGE={message}\n"));
    host.sh("logger --journald=entry");
    wait_until("it is stored", || stored() > before);
}

#[test]
fn the_journal_gives_each_new_error_of_the_unit_once() {
    with_own_mounts(|host| {
        let _journald = start_journald(&host);
        let (user, system) = ("USER_UNIT=app.service", "OBJECT_SYSTEMD_UNIT=app.service");
        host.configure(
            "checks.user = { journal = 'app' }
             checks.system = { journal = 'app.service', system = true, match = 'slow' }
             checks.kernel = { journal = 'kernel' }",
        );
        log_about(&host, user, 3, "old");
        log_about(&host, "USER_UNIT=other.service", 3, "the cursor is outside the selection");
        host.finds("user", "OK", "").finds("kernel", "OK", "");
        log_about(&host, user, 3, &format!("\x1b[31mfirst\x1b[0m {}", "long ".repeat(2000)));
        log_about(&host, user, 4, "only a slow warning");
        host.finds("user", "DOWN", "1 matching line in the journal of app; first long");
        host.finds("system", "OK", "");
        log_about(&host, user, 2, "second");
        log_about(&host, system, 6, "\x1b[1ms\x1b[0mlow query");
        host.run(1).finds("user", "DOWN", "2 matching lines").finds(
            "system",
            "DOWN",
            "; slow query",
        );

        log_about(&host, system, 6, "  in the orders table");
        assert_has(host.run(1).call(&["show", "system"]).stdout, "  in the orders table");

        host.script("bin/systemctl", "echo not-found").sh("$BINARY add typo --journal ap");
        host.finds("typo", "UNPARSEABLE", "there is no unit ap");
        log_about(&host, "USER_UNIT=ap.service", 3, "there is now");
        host.finds("typo", "DOWN", "there is now");

        host.sh("chown -R 64123 ..");
        host.call_under(&["setpriv", "--reuid=64123", "--regid=64123", "--clear-groups"], &["run"]);
        for name in ["user", "system", "kernel"] {
            assert_has(
                host.reading(name),
                "UNPARSEABLE: cannot read the journal: No journal files",
            );
        }
    });
}

/// Stands in for a journal that grows faster than it can be read.
const FLOODED: &str = r#"case "$*" in
  *--cursor=start*) while :; do printf '__CURSOR=old\nMESSAGE=lost\n\n'; done ;;
  *--lines=1) printf '__CURSOR=start\n\n' ;;
  *) printf '__CURSOR=end\nMESSAGE=newest\n\n' ;;
esac"#;

#[test]
fn of_a_flood_in_the_journal_the_newest_entries_are_read() {
    let host = Host::checking("journal = 'kernel'\ntimeout = '4s'");
    host.script("bin/journalctl", FLOODED).finds("a", "OK", "");
    host.finds("a", "DOWN", "; newest; the kernel's log grew too fast");
    host.finds("a", "DOWN", "1 matching line");
}
