//! `install.sh`, `install` and `uninstall`.

use crate::support::*;

#[test]
fn with_no_manager_it_installs_runs_once_and_says_that_nothing_is_scheduled() {
    let host = Host::new();
    for _ in 0..2 {
        let output = host.call(&["install"]).exits(0).stdout;
        for part in [
            "Nothing is scheduled yet",
            &format!("*/5 * * * * {}/.local/bin/trackt-health run", host.home.display()),
            "  disk  ",
            "[notify.phone]",
        ] {
            assert_has(&output, part);
        }
    }
    assert_eq!(
        host.sh(&format!("cd {UNITS}; ls . *.wants; test -e *.wants/*")),
        ".:\ntimers.target.wants\ntrackt-health.service\ntrackt-health.timer\n\ntimers.target.wants:\ntrackt-health.timer\n"
    );
    assert_has(host.sh(".local/bin/trackt-health status --json || true"), "\"name\":\"disk\"");
    let verified = Finished::of(host.program("sh").args([
        "-c",
        &format!("PATH=~/.local/bin:$PATH systemd-analyze --user verify {UNITS}/trackt-health.*"),
    ]));
    assert_eq!(verified.exits(0).stderr, "");
}

#[test]
fn the_man_page_and_the_completions_work() {
    let host = Host::new();
    host.call(&["install"]).exits(0);
    let page = Finished::of(host.program("man").args([
        "--warnings",
        "-M",
        ".local/share/man",
        "trackt-health",
    ]))
    .exits(0);
    assert_eq!(page.stderr, "");
    for part in ["--max-age", "trackt-health snooze off", "TRACKT_NOTIFY"] {
        assert_has(&page.stdout, part);
    }
    let bash = ". .local/share/bash-completion/completions/trackt-health; COMP_WORDS=(trackt-health sno) COMP_CWORD=1; \
                $(complete -p trackt-health | grep -o '_trackt[^ ]*') trackt-health sno trackt-health; echo $COMPREPLY";
    assert_eq!(Finished::of(host.program("bash").args(["-c", bash])).stdout, "snooze\n");
    assert_has(
        host.sh("PATH=~/.local/bin:$PATH fish -c 'complete -C \"trackt-health add x --heart\"'"),
        "--heartbeat",
    );
    assert_has(host.sh("zsh -n .local/share/zsh/site-functions/_trackt-health; head -1 .local/share/zsh/site-functions/*"), "#compdef trackt-health");
}

#[test]
fn the_old_scripts_units_are_backed_up_and_their_variables_kept() {
    let host = Host::new();
    let old = "[Service]\r\nExecStart=%h/trackt-watch/health.sh\r\nEnvironment=TRACKT_HEALTH_ATTENTION=%h/board.md \\\r\n  \"X=a b\"\r\n Environment = TRACKT_NOTIFY=off\r\n";
    host.write(&format!("{UNITS}/trackt-health.service"), old);
    for _ in 0..2 {
        assert_has(host.call(&["install"]).exits(0).stdout, "/board.md is free");
    }
    assert_eq!(host.sh(&format!("cat {UNITS}/*.bak")), old);
    let drop_in = host.read(&format!("{UNITS}/trackt-health.service.d/environment.conf"));
    assert_eq!(
        drop_in,
        "[Service]\nEnvironment=TRACKT_HEALTH_ATTENTION=%h/board.md    \"X=a b\"\nEnvironment=TRACKT_NOTIFY=off\n"
    );
    assert_has(
        host.read(CONFIG),
        &format!(
            "command = [\"{}/trackt-watch/trackt\", \"health\", \"--json\"]",
            host.home.display()
        ),
    );
}

#[test]
fn a_config_is_kept_and_uninstall_releases_the_slot_and_keeps_the_records() {
    let host = Host::watching(&["a"]);
    host.write(SLOT, INFO).call(&["install"]).exits(0);
    assert!(host.sees(&[DOWN; 3]).holds_slot());
    for _ in 0..2 {
        host.call(&["uninstall"]).exits(0);
    }
    assert_eq!(
        (host.read(SLOT).as_str(), host.read(CONFIG), host.log().len()),
        (INFO, host.stanza("a"), 1)
    );
    assert_eq!(host.sh("find .local/bin .local/share .config/systemd ! -type d"), "");
}

#[test]
fn the_timer_gets_the_paths_that_the_installing_shell_overrides() {
    under_user_manager(|host| {
        host.write("my config 100%.toml", host.stanza("a"))
            .set("TRACKT_HEALTH_STATE", "~/state")
            .says("a", DOWN);
        let output = host.call(&["install", "--config", "my config 100%.toml"]).exits(0).stdout;
        assert_has(output, "The next run is");
        assert_has(host.read("state/alerts.log"), "OK -> DOWN  a");
    });
}

/// There is no logind here, so this stands in for its command.
pub fn mock_loginctl(host: &Host) {
    host.script("bin/loginctl", "case $2 in enable-linger) touch ~/lingers;; disable-linger) rm ~/lingers;; *) [ -e ~/lingers ] && echo yes;; esac");
}

#[test]
fn lingering_is_turned_on_only_for_a_headless_host_and_undone_only_if_it_was_ours() {
    under_user_manager(|host| {
        assert_has(
            host.call(&["install"]).exits(0).stdout,
            "the timer stops when you log out. To keep it running: sudo loginctl enable-linger",
        );
        mock_loginctl(&host);
        assert_has(
            host.call(&["install", "--no-linger"]).exits(0).stdout,
            "the timer stops when you log out",
        );
        host.sh("systemctl --user set-environment DISPLAY=:99");
        assert_lacks(host.call(&["install"]).exits(0).stdout, "linger");
        host.sh("systemctl --user unset-environment DISPLAY; test ! -e lingers");

        assert_has(host.call(&["install"]).exits(0).stdout, "lingering is now on");
        host.call(&["uninstall"]).exits(0);
        assert_lacks(
            host.sh("test ! -e lingers; systemctl --user list-units --all --plain"),
            "trackt-health",
        );
        host.write("lingers", "").call(&["install"]).exits(0);
        host.call(&["uninstall"]).exits(0);
        assert!(host.has("lingers"));
    });
}

#[test]
fn install_sh_says_how_to_get_a_missing_or_newer_rust() {
    for cargo in ["exit 127", "echo cargo 1.63.0"] {
        let host = Host::new();
        assert_has(
            Finished::of(&mut host.script("bin/cargo", cargo).program(in_repository("install.sh")))
                .exits(1)
                .stderr,
            "https://rustup.rs",
        );
    }
}
