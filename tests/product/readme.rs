//! The README's commands, as pasted. Only the addresses and the watched programs are the test's own.

use std::path::Path;
use std::process::Command;

use crate::logins::mock_loginctl;
use crate::manual::blocks;
use crate::support::*;

/// The blocks of shell commands, in the README's order. A further one would go untested.
fn shell_blocks() -> [String; 4] {
    blocks("README.md", "sh").try_into().unwrap()
}

/// Shares a checkout whose binary is built already, and a `cargo` that builds nothing.
/// Its `tests/run` does nothing either, since the real one is running this test.
fn share_checkout(shared: &Path) {
    share_sshd(shared);
    let script = r#"install -D -t "$0/checkout" install.sh Cargo.toml tests/rig/lib/no-build/cargo
        test -x tests/run; cd "$0/checkout"; install -D /bin/true tests/run
        mkdir -p target/release; ln -s "$0/trackt-health" target/release"#;
    let mut shell = Command::new("sh");
    Finished::of(shell.args(["-ec", script]).arg(shared).current_dir(in_repository(""))).exits(0);
}

#[test]
fn its_commands_install_and_then_watch_a_daemon_a_job_a_page_and_a_peer() {
    under_user_manager_after(share_checkout, "", |host| {
        let [install, daemon, others, _demonstration] = shell_blocks();
        let (page, phone) = (WebServer::answering(|_| response("200", "Example")), push_services());
        let others = others
            .replace("https://example.org", &page.url())
            .replace("https://ntfy.example.org/alerts", &format!("{}/ntfy/SECRET", phone.url()));

        let pi = Host::in_memory();
        pi.configure(&pi.stanza("a"));
        pi.run(1).sh("mkdir -p .local/bin; ln -s \"$BINARY\" .local/bin");
        make_ssh_key(&host);
        trust_ssh_hosts(&host);
        let _server = sshd(&host, "pi", &pi);

        let checkout = shared_folder().unwrap().join("checkout");
        host.sh(&format!("install -D {}/cargo .cargo/bin/cargo", checkout.display()));
        host.script("trackt-watch/trackt", &format!("echo '{}'", blocks("README.md", "json")[0]));
        host.script("bin/mydaemon", &format!("test \"$*\" = 'health --json' && echo '{OK}'"));
        mock_loginctl(&host);
        let _desktop = Desktop::on_running_bus(&host);
        host.sh(&format!("set -e; cd {}\n{install}{daemon}{others}", checkout.display()));
        host.sh("systemctl --user stop trackt-health.timer");
        wait_until("a run has seen them", || host.run(1).check("pi")["verdict"] != "STALE");
        assert_eq!(host.reading("trackt"), "DOWN: no watcher daemon is running");
        for check in ["mydaemon", "site", "pi"] {
            assert_eq!(host.check(check)["verdict"], "OK", "{}", host.reading(check));
        }

        // As under cron: five fields of time, then a line for sh, with a short PATH.
        let crontab = blocks("README.md", "crontab").remove(0);
        let line = crontab.splitn(6, ' ').last().unwrap();
        host.script("cron/restic", "echo \"cannot $1\" >&2; exit 11");
        let mut cron = host.program("sh");
        cron.args(["-c", line]).env_clear().env("HOME", &host.home);
        Finished::of(cron.env("PATH", format!("{}:/usr/bin:/bin", host.path("cron").display())))
            .exits(11);
        assert_has(phone.bodies().concat(), "backup is DOWN: exit 11; cannot backup");
    });
}

#[test]
fn its_demonstration_escalates_and_restores() {
    let host = Host::new();
    host.sh("mkdir bin; ln -s \"$BINARY\" bin");
    let [.., demonstration] = shell_blocks();
    let output =
        Finished::of(host.program("sh").args(["-c", &demonstration]).env("TMPDIR", &host.runtime))
            .exits(0)
            .stdout;
    for part in ["Status: REQUEST", "OK -> DOWN", "DOWN -> OK"] {
        assert_has(&output, part);
    }
    assert_eq!(host.sh("ls -A"), "bin\n");
}
