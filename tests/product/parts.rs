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
    fn has_failed(&self, names: &[&str]) -> &Self {
        let failed = names.iter().map(|name| json!({"name": name, "status": "DOWN"}));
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
