//! The state folder: its formats, its damage, and what was there before us.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::*;

/// Exits 0 if a file fits a schema. Otherwise it prints why not, and exits 3.
const VALIDATE: &str = "
import json, sys, jsonschema
try:
    jsonschema.validate(*(json.load(open(path)) for path in sys.argv[1:]))
except jsonschema.ValidationError as error:
    print(error)
    sys.exit(3)
";

fn validate(host: &Host, file: &str, schema: &str) -> Finished {
    let schema = in_repository(&format!("state-schema/{schema}.schema.json"));
    Finished::of(host.program("python3").args(["-c", VALIDATE, file]).arg(schema))
}

fn assert_fits_schema(host: &Host, file: &str, schema: &str) {
    validate(host, &in_state(file), schema).exits(0);
}

#[test]
fn the_schemas_refuse_a_file_that_has_only_a_version() {
    let host = Host::new();
    for schema in ["state", "attention_owned"] {
        validate(host.write("bare.json", r#"{"version": 1}"#), "bare.json", schema).exits(3);
    }
}

#[test]
fn real_files_fit_their_schemas() {
    let host = Host::new();
    let _desktop = Desktop::start(&host);
    let more = "[checks.gated]\ndisk = '~'\nafter = 'a'\n[checks.beat]\nheartbeat = 'beat'\nmax_age = '1h'\nconfirm_after = 99\n[checks.daemon]\npidfile = 'pid'\nartifacts = '/bin/sh'\n";
    host.configure(&[&host.stanza("a"), &host.stanza("b"), more, RECORDING_HOOK].concat());
    host.write("pid", std::process::id().to_string())
        .write("hook.down", "")
        .write(SLOT, b"Status: INFO\n\xff");
    host.says("b", DOWN).call(&["snooze", "1h", "gated"]).exits(0);
    for (run, output) in [DOWN, DOWN, DEGRADED, DOWN, OK, DOWN, OK, DOWN].into_iter().enumerate() {
        assert_fits_schema(host.sees(&[output]), "state.json", "state");
        if run >= 2 {
            assert_fits_schema(&host, "attention_owned", "attention_owned");
        }
    }
    host.write(SLOT, "").run(1).call(&["ack", "a"]).exits(0);
    host.sh(&format!("cd {STATE}; rm alerts.log; mkdir alerts.log"));
    host.says("a", OK).call(&["run"]).exits(4);
    assert_fits_schema(&host, "state.json", "state");
    assert_eq!(host.mode(STATE), 0o700);
}

#[test]
fn files_of_format_version_1_open_whole() {
    carry_on_from(&["v1"], "2026-08-13 18:20:00", 4);
}

#[test]
fn a_state_of_format_version_2_opens_whole() {
    carry_on_from(&["v1", "v2"], "2026-08-13 18:25:00", 5);
}

#[test]
fn a_state_of_format_version_3_opens_whole() {
    carry_on_from(&["v1", "v2", "v3"], "2026-08-13 18:25:00", 5);
}

#[test]
fn a_state_of_format_version_4_opens_whole() {
    carry_on_from(&["v1", "v2", "v3", "v4"], "2026-08-13 18:25:00", 5);
}

/// Release 0.3.0 wrote these files with that config, as the user of `under_user_manager`. Each check
/// then had a verdict that rests on its memo.
#[test]
fn the_memos_of_format_version_3_are_kept() {
    let share = |shared: &Path| {
        let stored = in_repository("tests/stored/v3-memos");
        let copy = "cp -r \"$0\" . && chmod -R a+rX v3-memos";
        Finished::of(Command::new("sh").args(["-c", copy]).arg(stored).current_dir(shared))
            .exits(0);
    };
    under_user_manager_after(share, "export JOURNAL=1", |host| {
        let site = WebServer::answering(|_| response("200", "12 ms"));
        let stored = shared_folder().unwrap().join("v3-memos");
        host.sh(&format!("mkdir -p {STATE} folder; cp {}/* {STATE}", stored.display()));
        let config = host.read(&in_state("config.toml"));
        host.configure(&config.replace("8123", &site.port.to_string()));
        host.write(&format!("{UNITS}/nightly.service"), "[Service]\nType=oneshot\nExecStart=true")
            .write(&format!("{UNITS}/w@.service"), "[Service]\nExecStart=sleep 600")
            .write("number", "12 ms")
            .write("there", "exit 255")
            .write("app.log", "ERROR here\n")
            .sh("touch -d '2026-08-12 17:00' words dump beat; systemctl --user daemon-reload");

        host.at("2026-08-13 18:05:00").run(1);
        for (name, reason) in [
            ("scale", "from kB to ms"),
            ("web", "from kB to ms"),
            ("plugin", "it has printed before"),
            ("dump", "until 2026-08-13 18:30 to catch up"),
            ("beat", "until 2026-08-13 18:30 to catch up"),
            ("job", "until 2026-08-13 18:30 to catch up"),
            ("nightly", "until 2026-08-13 18:30 to catch up"),
            ("fleet", "w@1.service is inactive"),
            ("log", "ERROR here"),
            ("journal", "ERROR there"),
            ("disk", "that is not mounted now"),
            ("peer", "a: exit 1"),
            ("status", "a: exit 1"),
        ] {
            assert_has(host.reading(name), reason);
        }
        assert_eq!((host.transitions(), host.hook_calls()), (Vec::new(), Vec::new()));
        let state: Value = serde_json::from_str(&host.read(&in_state("state.json"))).unwrap();
        for (name, record) in state["checks"].as_object().unwrap() {
            assert!(record["memo"]["subject"].is_string(), "{name}: {record}");
        }
    });
}

/// Each folder of `tests/stored` has what its version wrote anew in one and the same outage. They
/// must open in every release.
fn carry_on_from(versions: &[&str], next_run: &str, streak: u32) {
    let host = Host::with("", RECORDING_HOOK);
    let files_of =
        |version| std::fs::read_dir(in_repository("tests/stored").join(version)).unwrap();
    for entry in versions.iter().flat_map(files_of).map(Result::unwrap) {
        let text = std::fs::read_to_string(entry.path())
            .unwrap()
            .replace("/home/user", host.home.to_str().unwrap());
        host.write(&in_state(entry.file_name().to_str().unwrap()), text);
    }
    let owned: Value = serde_json::from_str(&host.read(&in_state("attention_owned"))).unwrap();
    host.write(SLOT, owned["item"].as_str().unwrap()).at(next_run).sees(&[DOWN]);
    assert_eq!((host.log().len(), &host.check("a")["streak"]), (0, &streak.into()));
    assert_eq!(host.status()["snoozes"][0]["check"], "a");

    host.at("2026-08-13 18:30:00").sees(&[OK]);
    assert_eq!(
        (host.transitions(), host.read(SLOT).as_str()),
        (vec!["DOWN -> OK  a".to_owned()], "Status: INFO\n")
    );
    assert_has(
        host.hook_calls()[0]["message"].as_str().unwrap(),
        "DOWN for 25m from 2026-08-13 18:05",
    );
    assert_eq!(host.call(&["history", "--json"]).json()["incidents"][0]["seconds"], 25 * MINUTE);
}

#[test]
fn a_damaged_state_is_kept_aside_and_the_slot_is_still_released() {
    let damages: [fn(Vec<u8>) -> Vec<u8>; 4] = [
        |_| Vec::new(),
        |good| good[..good.len() / 2].to_vec(),
        |good| vec![0; good.len()],
        |_| br#"{"version": 1}"#.to_vec(),
    ];
    for (damage, afterwards) in
        damages.into_iter().flat_map(|damage| [(damage, &[OK][..]), (damage, &[DOWN, OK])])
    {
        let host = Host::watching(&["a"]);
        let damaged =
            damage(host.write(SLOT, INFO).sees(&[DOWN; 3]).bytes(&in_state("state.json")).unwrap());
        assert_has(
            host.write(&in_state("state.json"), &damaged).call(&["status"]).exits(3).stdout,
            "is damaged",
        );

        assert_eq!(host.sees(afterwards).read(SLOT), INFO);
        assert_has(&host.log()[1], "FAULT  state.json was damaged");
        assert_eq!(
            host.bytes(host.sh(&format!("ls {STATE}/state.json.kept-*")).trim()),
            Some(damaged)
        );
        assert_eq!(
            host.sees(&[DOWN]).transitions(),
            ["OK -> DOWN  a", "DOWN -> OK  a", "OK -> DOWN  a"]
        );
    }
}

#[test]
fn a_damaged_claim_is_kept_aside_and_its_item_is_left() {
    let host = Host::watching(&["a"]);
    let item = host.write(SLOT, INFO).sees(&[DOWN; 3]).read(SLOT);
    host.sh(&format!("truncate -s -5 {STATE}/attention_owned"));
    assert_eq!(host.sees(&[OK]).read(SLOT), item);
    assert_has(host.log().join("\n"), "attention_owned was damaged");
    assert_has(host.sh(&format!("cat {STATE}/attention_owned.kept-*")), "All is calm.");
    assert_eq!(host.status()["attention"]["can_be_cleared"], true);
}

#[test]
fn a_newer_state_is_never_overwritten_and_the_user_is_told_once() {
    let host = Host::watching(&["a"]);
    let desktop = Desktop::start(&host);
    let newer = r#"{"version": 99, "checks": "in a new shape"}"#;
    host.write(&in_state("state.json"), newer).says("a", DOWN);
    for _ in 0..3 {
        assert_has(host.call(&["run"]).exits(4).stderr, "from a newer trackt-health");
    }
    host.call(&["snooze", "1h"]);
    assert_eq!(host.read(&in_state("state.json")), newer);
    assert_has(desktop.only().body, "from a newer trackt-health");
    assert_eq!(host.transitions(), ["OK -> DOWN  a", "OK -> DEGRADED  own-files"]);
    assert!(host.holds_slot());
}

#[test]
fn a_newer_claim_is_never_overwritten() {
    let host = Host::with("escalate_after = 1", "");
    host.write(&in_state("attention_owned"), r#"{"version": 99}"#).says("a", DOWN);
    assert_has(host.call(&["run"]).exits(4).stderr, "from a newer trackt-health");
    assert_eq!(host.read(&in_state("attention_owned")), r#"{"version": 99}"#);
}

#[test]
fn losing_last_run_neither_causes_nor_hides_an_alert() {
    let host = Host::watching(&["a"]);
    for (output, damage) in [(OK, ""), (DOWN, "\0\0"), (DOWN, "{"), (DOWN, ""), (OK, "[]")] {
        host.sees(&[output]).write(&in_state("last_run"), damage);
    }
    assert_eq!(host.log().len(), 2);
    assert_has(host.read(ATTENTION_LOG), "recovered");
}

fn old_scripts_folder(verdict: &str) -> Host {
    let host = Host::new();
    host.script("trackt-watch/trackt", "cat a.json")
        .write(&in_state("last_verdict"), verdict)
        .write(&in_state("streak"), "7\n");
    host
}

#[test]
fn a_takeover_in_mid_outage_does_not_alert_again() {
    for verdict in ["DOWN\n", "\u{feff}down\r\n", "WEDGED"] {
        let host = old_scripts_folder(verdict);
        let desktop = Desktop::start(&host);
        host.call(&["snooze", "off"]).exits(0);
        host.sees(&[DOWN]);
        assert_eq!(
            (host.log().len(), desktop.count(), host.read(&in_state("streak")).as_str()),
            (0, 0, "8\n")
        );
        assert_eq!((host.holds_slot(), host.mode(STATE)), (true, 0o700));
        assert_eq!(host.sees(&[OK]).transitions(), ["DOWN -> OK  trackt"]);
        assert_eq!(host.call(&["history", "--json"]).json()["incidents"][0]["check"], "trackt");
    }
}

#[test]
fn the_old_scripts_item_counts_as_an_edited_one_of_ours() {
    let host = old_scripts_folder("DOWN\n");
    let item = "Status: REQUEST\n\ntrackt has been DOWN for 3 checks in a row.\n";
    host.write(SLOT, item)
        .write(&in_state("attention_owned"), "1755100000\n")
        .sees(&[DOWN, DOWN, OK]);
    assert_eq!((host.read(SLOT).as_str(), host.log().len()), (item, 1));
    assert_eq!(host.sh(&format!("cat {STATE}/attention_owned*")), "1755100000\n");
    assert_eq!(host.status()["attention"]["can_be_cleared"], true);
}

#[test]
fn our_own_views_never_seed_a_lost_state() {
    let host = old_scripts_folder("OK\n");
    host.sees(&[DOWN]).remove(&in_state("state.json")).run(1);
    assert_eq!(host.transitions(), ["OK -> DOWN  trackt"; 2]);
}

#[test]
fn the_log_is_rotated_and_keeps_three_generations() {
    let host = Host::watching(&["a"]);
    for (round, output) in [DOWN, OK, DOWN, OK, DOWN].into_iter().enumerate() {
        host.write(&in_state("alerts.log"), format!("{round}\n").repeat(1 << 19)).sees(&[output]);
        assert_eq!(host.log().len(), 1);
    }
    assert_eq!(host.sh(&format!("head -qn1 {STATE}/alerts.log.*")), "4\n3\n2\n");
}
