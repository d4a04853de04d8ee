//! A file of ours is on a mount that has stopped answering.

use crate::support::*;

/// `~/mount` shows `~/source`, until its server is stopped.
fn mount(host: &Host) -> Background {
    host.write("source/here", "").sh("mkdir mount");
    let server = Background::start(host.program("bindfs").args(["-f", "source", "mount"]));
    wait_until("it is mounted", || host.has("mount/here"));
    server
}

#[test]
fn each_file_is_given_up_once_and_all_else_is_delivered() {
    with_own_mounts(|host| {
        let server = mount(&host);
        let keys = "metrics_file = 'mount/m.prom'\n\
                    attention = { log = 'mount/log.md', template = 'mount/layout.md' }\n";
        host.write("source/layout.md", "Status: REQUEST\n{checks}").write("source/slot.md", INFO);
        host.sh(&format!("ln -s mount/slot.md {SLOT}"));
        let check = host.stanza("a") + "escalate_after = 1\n";
        host.configure(&[keys, &check, RECORDING_HOOK].concat()).sees(&[DOWN]);

        server.signal("STOP");
        let tracer = ["strace", "-fqq", "-o", "trace", "-e", "trace=%file"];
        let stderr = host.says("a", OK).call_under(&tracer, &["run"]).exits(4).stderr;
        let trace = host.read("trace");
        let stuck = trace.lines().filter(|line| line.ends_with("= ?"));
        assert_eq!(stuck.count(), 4, "one call for each file:\n{trace}");
        for file in ["slot.md", "log.md", "layout.md", "m.prom"] {
            assert_has(&stderr, &format!("mount/{file} gave no answer"));
        }
        assert_eq!(host.hook_was_sent("a"), ["DOWN", "OK"]);
        assert_has(host.call(&["status", "a"]).exits(0).stdout, "gave no answer");

        server.signal("CONT");
        assert_eq!(host.run(2).read(SLOT), INFO);
        assert_eq!(host.read("source/log.md").matches("**a** recovered").count(), 1);
        assert_has(host.read("source/m.prom"), "{check=\"a\",verdict=\"OK\"} 1");
    });
}

#[test]
fn a_swap_that_wakes_after_it_was_given_up_replaces_nobodys_words() {
    let hook = "[notify.slow]\ncommand = 'touch called; until [ -e go ]; do sleep 0.05; done'";
    let host = Host::with("escalate_after = 1", hook);
    host.write(SLOT, INFO).says("a", DOWN);
    let mut run = Stalled::before(&host, "/^rename", SLOT);
    wait_until("the run has gone on to its hook", || host.has("called"));
    host.write(SLOT, REQUEST);
    run.release(&host);
    // The swap's last act is to shelve the file that it did not use.
    wait_until("the swap is over", || host.has(&in_state("displaced")));
    host.write("go", "");
    assert_eq!((run.exit_code(), host.read(SLOT).as_str()), (Some(4), REQUEST));
    assert_eq!(host.sees(&[DOWN, OK]).read(SLOT), REQUEST);
}
