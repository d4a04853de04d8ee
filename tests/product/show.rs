//! The way from an alert to its fix: the output of a bad run, `show` and `note`.

use std::os::unix::fs::MetadataExt;

use crate::support::*;

const OUTPUT: &str = ".local/state/trackt-health/last-bad-output/a.txt";

#[test]
fn the_output_of_the_last_bad_run_is_kept_privately_until_its_check_is_removed() {
    let host = Host::checking("command = 'sh job.sh'\nformat = 'exit'\n");
    host.write("job.sh", "echo fine").run(1);
    assert!(!host.has(OUTPUT));

    host.write("job.sh", r"printf '\033[31mthe cause\n  %s\n' 1; seq 2 4 >&2; exit 1").run(1);
    assert_eq!(host.read(OUTPUT), "the cause\n  1\n2\n3\n4\n");
    assert_eq!(host.mode(OUTPUT), 0o600);
    let file = std::fs::File::open(host.path(OUTPUT)).unwrap();
    host.run(1).write("job.sh", "echo fine").run(1);
    assert_eq!(file.metadata().unwrap().nlink(), 1, "it was replaced");

    host.write("job.sh", "seq 100000; kill -9 $$").run(1);
    let long = host.read(OUTPUT);
    assert!(long.starts_with("[earlier output is cut]\n") && long.ends_with("\n100000\n"));
    assert_eq!(long.len(), 16 * 1024);
    assert_lacks(host.read(&in_state("state.json")), "99990");

    host.write("job.sh", "exit 1").run(1);
    assert!(!host.has(OUTPUT), "an older output passes for this run's");
    host.write("job.sh", "echo again; exit 1").run(1);
    assert!(host.has(OUTPUT));
    host.configure(&host.stanza("b")).run(1);
    assert!(!host.has(OUTPUT));
}
