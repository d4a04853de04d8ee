//! `forget`, whatever the probe.

use crate::support::*;

#[test]
fn forget_renews_one_checks_memo_at_once_but_not_under_a_run() {
    let host = Host::new();
    let size = "{ command = 'cat size', format = 'number', down_above = 5 }";
    host.configure(&format!("checks.a = {size}\nchecks.b = {size}")).write("size", "1 MiB").run(1);
    host.write("size", "9 GiB");
    let during_a_run = host.call_under(&["flock", &in_state("run.lock")], &["forget", "a"]);
    assert_has(during_a_run.exits(1).stderr, "a run is in progress");
    host.finds("a", "UNPARSEABLE", "from MiB to GiB");

    let said = host.call(&["forget", "a"]).exits(0).stdout;
    assert_has(&said, "Forgot what a saw");
    assert_has(&said, "DOWN  a  9 is above the limit");
    assert_has(host.reading("a"), "DOWN: 9 is above the limit");
    host.finds("b", "UNPARSEABLE", "from MiB to GiB");
    assert_has(host.call(&["forget", "c"]).exits(2).stderr, "no check named `c`");
}
