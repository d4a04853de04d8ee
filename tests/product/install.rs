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
            "trackt-health notify add phone",
        ] {
            assert_has(&output, part);
        }
    }
    assert_eq!(
        host.sh(&format!("cd {UNITS}; ls . *.wants; test -e *.wants/*")),
        ".:\ntimers.target.wants\ntrackt-health-check@.service\ntrackt-health.service\ntrackt-health.timer\n\ntimers.target.wants:\ntrackt-health.timer\n"
    );
    assert_has(host.sh(".local/bin/trackt-health status --json || true"), "\"name\":\"disk\"");
    let verified = Finished::of(host.program("sh").args([
        "-c",
        &format!("PATH=~/.local/bin:$PATH systemd-analyze --user verify {UNITS}/trackt-health.*"),
    ]));
    assert_eq!(verified.exits(0).stderr, "");
}

#[test]
fn man_finds_the_installed_page() {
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
}

#[test]
fn the_old_scripts_units_are_backed_up_and_their_variables_kept() {
    let host = Host::new();
    let old = "[Service]\r\nExecStart=%h/trackt-watch/health.sh\r\nEnvironment=TRACKT_HEALTH_ATTENTION=%h/board.md \\\r\n  \"X=a b\"\r\n Environment = TRACKT_NOTIFY=off\r\n";
    host.write(&format!("{UNITS}/trackt-health.service"), old);
    for _ in 0..2 {
        host.call(&["install"]).exits(0);
        assert_eq!(host.status()["attention"]["file"], host.path("board.md").to_str().unwrap());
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
fn uninstall_keeps_the_binary_that_a_cron_line_calls() {
    let line = "~/.local/bin/trackt-health job backup -- touch backed-up";
    let declare = format!("echo 'checks.backup.job = true' >{CONFIG}");
    let in_other_config =
        format!("cp {CONFIG} try.toml; $BINARY --config try.toml job backup -- true");
    for make_known in [line, &declare, &in_other_config] {
        let host = Host::watching(&["a"]);
        host.call(&["install"]).exits(0);
        host.sh(&format!("{make_known}; rm -f backed-up"));
        let said = host.call(&["uninstall"]).exits(0).stdout;
        assert_has(&said, "without it: backup.");
        assert_eq!(host.sh("find .local/share .config/systemd ! -type d"), "");
        host.sh(line);
        assert!(host.has("backed-up"));

        host.sh(said.lines().find(|line| line.starts_with("  rm ")).unwrap());
        assert!(!host.has(".local/bin/trackt-health"));
    }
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

#[test]
fn a_path_from_an_earlier_install_is_named_with_the_way_to_reset_it() {
    under_user_manager(|host| {
        host.configure(&host.stanza("usual"));
        for file in ["first.toml", "try.toml"] {
            host.write(file, host.stanza("a")).call(&["install", "--config", file]).exits(0);
        }
        let (home, drop_in) =
            (host.home.display(), format!("{UNITS}/trackt-health.service.d/environment.conf"));
        assert_has(
            host.call(&["install"]).exits(0).stdout,
            &format!("keeps TRACKT_HEALTH_CONFIG={home}/try.toml, from {home}/{drop_in}. To reset"),
        );
        host.sh(&format!("sed -i /try.toml/d {drop_in}"));
        assert_lacks(host.call(&["install"]).exits(0).stdout, "The timer keeps");
        assert_eq!(host.call(&["status", "usual"]).exits(0).stderr, "");

        host.write(
            &format!("{UNITS}/trackt-health.service.d/later.conf"),
            "[Service]\nEnvironment=TRACKT_HEALTH_CONFIG=%h/first.toml\n",
        );
        let beaten = host.call(&["install", "--config", "try.toml"]).exits(1);
        assert_has(beaten.stderr, "another setting overrides ours");
    });
}

/// The units as the first release's `install` wrote them, for a binary in `folder`.
fn write_first_releases_units(host: &Host, folder: &str) {
    let service = include_str!("../stored/units-0.1.0/trackt-health.service");
    let timer = include_str!("../stored/units-0.1.0/trackt-health.timer");
    host.write(&format!("{UNITS}/trackt-health.service"), service.replace("%h/.local/bin", folder));
    host.write(&format!("{UNITS}/trackt-health.timer"), timer);
}

#[test]
fn units_of_an_earlier_release_are_brought_up_to_date_with_no_backup() {
    let host = Host::new();
    write_first_releases_units(&host, "%h/.local/bin");
    host.call(&["install"]).exits(0);
    assert_has(host.read(&format!("{UNITS}/trackt-health.service")), "OOMPolicy=continue");
    assert_lacks(host.sh(&format!("ls {UNITS}")), ".bak");
}

#[test]
fn a_masked_timer_is_refused() {
    let host = Host::new();
    host.sh(&format!("mkdir -p {UNITS}; ln -s /dev/null {UNITS}/trackt-health.timer"));
    assert_has(host.call(&["install"]).exits(1).stderr, "systemctl --user unmask");
}

#[test]
fn a_packaged_binary_enables_the_packages_units_and_points_out_a_second_binary() {
    let as_root = format!(
        "mkdir layer; mount -t tmpfs tmpfs layer; mkdir layer/upper layer/work
        mount -t overlay overlay -o lowerdir=/usr,upperdir=layer/upper,workdir=layer/work /usr
        install trackt-health /usr/bin; install -m 644 '{}'/* /usr/lib/systemd/user
        sed -i s,%h/.local/bin,/usr/bin, /usr/lib/systemd/user/trackt-health*.service",
        in_repository("units").display()
    );
    under_user_manager_after(
        |_| (),
        &as_root,
        |host| {
            write_first_releases_units(&host, "/usr/bin");
            host.script(".local/bin/trackt-health", "true");
            host.sh("systemctl --user enable --now trackt-health.timer");
            let doctor = host.sh("trackt-health doctor || true");
            assert_has(&doctor, "trackt-health.service differs from the one that this version");
            assert_has(&doctor, "there is a second copy");

            let second = format!("second binary, {}/.local/bin/trackt-health", host.home.display());
            assert_has(host.sh("trackt-health install"), &second);
            assert_eq!(host.sh(&format!("ls {UNITS}")), "timers.target.wants\n");
            assert_eq!(
                host.sh("systemctl --user show -P FragmentPath,ActiveState,UnitFileState \
                         trackt-health.timer"),
                "active\n/usr/lib/systemd/user/trackt-health.timer\nenabled\n"
            );
            host.sh("trackt-health uninstall; ! systemctl --user is-enabled trackt-health.timer");
        },
    );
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
