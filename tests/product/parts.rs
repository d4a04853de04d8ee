//! Checks that watch many things, each of which is an alert.

use serde_json::{Value, json};

use crate::support::*;

/// Its check `a` reads a list of named items.
fn host_with_list(keys: &str) -> Host {
    let host = Host::new();
    host.configure(&format!(
        "[checks.a]\ncommand = 'cat a.json'\neach = true\n{keys}\n{RECORDING_HOOK}"
    ));
    host
}

impl Host {
    /// Each is DOWN, apart from `fan`, which is DEGRADED.
    fn has_failed(&self, names: &[&str]) -> &Self {
        let status = |name| if name == "fan" { "warn" } else { "DOWN" };
        let failed = names.iter().map(|&name| json!({"name": name, "status": status(name)}));
        let items: Value = failed.chain([json!({"name": "fine", "status": "UP"})]).collect();
        self.says("a", items.to_string())
    }

    /// The kind of the last message's entry, and the name and kind of each of its parts.
    fn last_entry(&self) -> String {
        let entry = &self.hook_calls().pop().unwrap()["changes"][0];
        let parts = entry["parts"].as_array().unwrap().iter();
        let parts = parts.map(|part| format!(" {}={}", part["name"], part["kind"]));
        format!("{}{}", entry["kind"], parts.collect::<String>()).replace('"', "")
    }
}

#[test]
fn a_part_fails_and_recovers_beside_one_that_stays_acked() {
    let host = host_with_list("");
    host.write(SLOT, INFO).has_failed(&["old"]).run(3).call(&["ack"]).exits(0);
    assert_eq!(host.check("a")["acked"], true);

    host.has_failed(&["old", "agent"]).run(3);
    assert_eq!(host.last_entry(), "bad agent=bad");
    assert_has(host.read(SLOT), "agent");
    assert_lacks(host.read(SLOT), "old:");
    let check = host.check("a");
    let of_parts = |field| ["agent", "old"].map(|part| check["parts"][part][field].clone());
    assert_eq!(
        (of_parts("acked"), &check["acked"]),
        ([false, true].map(Value::from), &json!(false))
    );
    assert_eq!(check["parts"]["agent"]["escalated"], true);

    assert_eq!(host.has_failed(&["old"]).run(5).read(SLOT), INFO);
    assert_eq!(host.last_entry(), "still_bad agent=recovered");
    assert_has(host.log().pop().unwrap(), "DOWN -> DOWN  a: agent is OK again");
    assert_eq!(host.has_failed(&[]).run(1).last_entry(), "recovered old=recovered");
    assert_eq!(host.hook_calls().len(), 4);
}

#[test]
fn a_second_failure_is_sent_although_only_a_secret_tells_it_from_the_first() {
    let names = ["postgres://app:zqx-first-zqx@db", "postgres://app:zqx-other-zqx@db"];
    let host = host_with_list("");
    host.has_failed(&names[..1]).run(1).has_failed(&names).run(3);
    assert_eq!(host.hook_was_sent("a"), ["DOWN"; 2]);
    assert_eq!(host.check("a")["parts"].as_object().unwrap().len(), 2);
    assert_eq!(host.sh(&format!("! grep -rl zqx {STATE} {SLOT}")), "");
}

/// Each incident, as `PART VERDICT MINUTES`.
fn incidents(host: &Host, names: &[&str]) -> Vec<String> {
    let history = host.call(&[&["history", "--json"], names].concat()).exits(0).json();
    let words = |incident: &Value| {
        let minutes = incident["seconds"].as_i64().unwrap() / MINUTE;
        format!("{} {} {minutes}", incident["part"], incident["verdict"]).replace('"', "")
    };
    history["incidents"].as_array().unwrap().iter().map(words).collect()
}

#[test]
fn each_alert_has_its_own_incidents_and_uptime_is_the_checks() {
    let host = host_with_list("");
    host.has_failed(&[]).tick(4).has_failed(&["fan"]).tick(2);
    host.has_failed(&["fan", "backup"]).tick(3).says("a", "garbage").tick(1);
    host.has_failed(&["fan"]).tick(2).has_failed(&[]).tick(5);
    assert_eq!(incidents(&host, &[]), ["fan DEGRADED 40", "backup DOWN 20", "null UNPARSEABLE 5"]);
    let uptime = host.call(&["history", "--json"]).json()["checks"][0]["uptime_percent"].as_f64();
    assert_eq!(uptime.unwrap().round(), 50.0);
    assert_has(host.call(&["history"]).stdout, "a/backup");
}
