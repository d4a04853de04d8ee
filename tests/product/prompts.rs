//! `status --line`, and its recipes.

use crate::manual::blocks;
use crate::support::*;

#[test]
fn the_line_names_the_worst_check_and_counts_the_others() {
    let host = Host::new();
    host.configure(
        &(["a", "b", "c", "gate"].map(|name| host.stanza(name)).concat() + "alert = false"),
    );
    let line = |names: &[&str], code| {
        host.call(&[&["status", "--line"], names].concat()).exits(code).stdout
    };
    assert_eq!(line(&[], 3), "STALE\n");
    host.says("gate", DOWN).run(1);
    assert_eq!(line(&[], 0), "OK\n");
    host.sees(&[DEGRADED]);
    assert_eq!(line(&[], 1), "DEGRADED a\n");
    host.says("b", DOWN).says("c", DEGRADED).run(1);
    assert_eq!(line(&[], 2), "DOWN b +2\n");
    assert_eq!(line(&["a", "gate"], 2), "DOWN gate +1\n");
    host.call_under(&["strace", "-fo", "trace"], &["status", "--line"]).exits(2);
    for costly in [SLOT, "socket(", "clone(", "clone3(", "fork(", "O_WRONLY", "O_RDWR"] {
        assert_lacks(host.read("trace"), costly);
    }
    host.pass(HOUR);
    assert_eq!(line(&[], 3), "STALE\n");
}

#[test]
fn the_recipes_show_trouble() {
    let host = Host::watching(&["a"]);
    host.sh("mkdir bin; ln -s \"$BINARY\" bin");
    let recipe = |language| blocks("docs/recipes.md", language).remove(0);
    let prompts = || {
        let shown = [
            ("bash", "printf %s \"${PS1@P}\""),
            ("zsh", "print -nP \"$PROMPT\""),
            ("fish", "fish_right_prompt"),
        ];
        shown.map(|(shell, show)| {
            let script = format!("{}\n{show}", recipe(shell));
            Finished::of(host.program(shell).args(["-c", &script])).stdout.trim().to_owned()
        })
    };
    host.run(1);
    assert_eq!(prompts(), [""; 3]);
    host.sees(&[DOWN]);
    assert_eq!(prompts(), ["[DOWN a]"; 3]);

    host.write("profile", recipe("sh")).set("SSH_CONNECTION", "from to");
    assert_eq!(host.sh("script -qc 'sh profile' /dev/null").trim(), "Health: DOWN a");
    assert_eq!(host.sh("sh profile"), "");

    let bar: serde_json::Value = serde_json::from_str(&format!("{{{}}}", recipe("json"))).unwrap();
    let module = bar["custom/health"]["exec"].as_str().unwrap();
    let output = Finished::of(host.program("sh").args(["-c", module])).exits(0);
    assert_eq!(output.stdout, "DOWN a\ntrackt-health\nexit-2\n");
}
