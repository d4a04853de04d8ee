//! `forget`, whatever the probe.

use crate::support::*;

#[test]
fn forget_drops_one_checks_memo_but_not_under_a_run() {
    let host = Host::new();
    let beat = "{ heartbeat = 'beat', max_age = '3m' }";
    host.configure(&format!("checks.a = {beat}\nchecks.b = {beat}")).run(1);
    let remembers = |name: &str| {
        let state: serde_json::Value = host.read(&in_state("state.json")).parse().unwrap();
        !state["checks"][name]["memo"].is_null()
    };
    let during_a_run = host.call_under(&["flock", &in_state("run.lock")], &["forget", "a"]);
    assert_has(during_a_run.exits(1).stderr, "a run is in progress");
    assert!(remembers("a"));

    assert_has(host.call(&["forget", "a"]).exits(0).stdout, "Forgot what a saw");
    assert_eq!((remembers("a"), remembers("b")), (false, true));
    assert_has(host.call(&["forget", "c"]).exits(1).stderr, "no check named `c`");
}
