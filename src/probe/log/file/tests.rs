use std::process::Command;

use regex::bytes::{Regex, RegexSet};

use super::*;

const LIMIT: u64 = 2_000_000;

/// Runs each step of a script in a new folder, and reads `app.log` after each. It gives what each
/// read after the first one found. `e N` writes an error, and `pad` some text that is not one.
fn found_by(script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let filter = Filter {
        matching: Some(Regex::new(r"^E\d+$|panic").unwrap()),
        ignored: RegexSet::new(["harmless"]).unwrap(),
    };
    // A file's time is as coarse as the kernel's tick, so each rotation waits for the next one.
    let words = "e() { echo E$1 >>${2:-app.log}; }; pad() { seq $1 $(($1 + 600)) >>app.log; }
        long() { head -c $1 /dev/zero | tr '\\0' . >>app.log; }
        tick() { touch .a .b; until [ .b -nt .a ]; do touch .b; done; }
        shift_old() { tick; [ ! -e app.log.1 ] || mv app.log.1 app.log.2; }
        rename() { shift_old; mv app.log app.log.1; : >app.log; }
        pack() { gzip <$1 >$1.gz; }
        copy() { shift_old; cp app.log app.log.1; tick; }; truncate() { copy; : >app.log; }";
    let (mut place, mut found) = (None, Vec::new());
    for step in script.split(" / ") {
        let mut shell = Command::new("sh");
        shell.current_dir(&folder).args(["-ec", &format!("{words}\ntick; {step}")]);
        assert!(shell.status().unwrap().success(), "{step}");
        let (next, tally) =
            read(&folder.path().join("app.log"), place.as_ref(), LIMIT, &filter, Tally::default())
                .unwrap();
        let lines =
            tally.latest.iter().map(|line| String::from_utf8_lossy(&line[..2]).into_owned());
        let skipped = tally.has_skipped.then(|| "skipped".to_owned());
        assert_eq!(tally.count as usize, tally.latest.len(), "{script}");
        found.push(skipped.into_iter().chain(lines).collect::<Vec<_>>().join(" "));
        place = Some(next);
    }
    assert_eq!(found[0], "", "{script}");
    found[1..].join("/")
}

#[test]
fn each_new_line_is_counted_once() {
    for (script, wanted) in [
        ("e 1; e 2 app.log.1 / : / e 3; e 4 / pad 1 / e 5", "/E3 E4//E5"),
        (r": >app.log / printf '\357\273\277E1\r\n\377 panic harmless\n' >>app.log", "E1"),
        // Coloured.
        (r": >app.log / printf '\033[1mE\033[0m1\033[K\npanic harm\033[2mless\n' >>app.log", "E1"),
        (r": >app.log / long 300000; printf 'pa\033[1mnic\n' >>app.log", ".."),
        // Half written.
        ("printf E >app.log / printf 1 >>app.log / echo 2 >>app.log / :", "/E1/"),
        (": >app.log / printf panic >>app.log / echo ' harmless' >>app.log / :", "//"),
        // Never finished.
        ("e 1 / printf E2 >>app.log / : / : / e 3 / :", "/E2//E3/"),
        ("printf E1 >app.log / : / : / printf E2 >>app.log / :", "///E2"),
        ("e 1 / printf E2 >>app.log; rename / echo 3 >>app.log.1 / :", "E2//"),
        ("e 1 / printf E >>app.log; rename / echo 2 >>app.log.1 / :", "/E2/"),
        // Renamed.
        ("e 1 / e 2; rename; e 3 / e 4 app.log.1; e 5 / :", "E2 E3/E4 E5/"),
        ("e 1 / e 2; rename; e 3; rename; e 4 / rename / :", "E2 E3 E4//"),
        ("e 1 / e 2; mv app.log elsewhere / e 3 elsewhere; e 4", "E2/E3 E4"),
        (
            "e 1 / e 2; tick; mv app.log app-2026-01-30.log; e 3; tick; mv app.log app-2026-01-31.log; e 4",
            "E2 E3 E4",
        ),
        ("e 1 / e 2; rename / gzip app.log.1; e 3 / gunzip app.log.1.gz", "E2/E3/"),
        ("e 1; ln app.log a; ln -sf a app.log / e 2; ln -sf b app.log; e 3", "E2 E3"),
        // Truncated, and grown past the old offset.
        ("e 1 / e 2; truncate; e 3; pad 1 / :", "E2 E3/"),
        ("pad 1; e 1 / truncate; pad 1; e 2; pad 7", "E2"),
        (": >app.log / e 1; truncate; e 2; truncate; e 3 / :", "E1 E2 E3/"),
        ("pad 1 / e 1; copy; e 2 / : >app.log; e 3 / :", "E1 E2/E3/"),
        ("e 1 / : >app.log; e 2", "E2"),
        ("e 1 / truncate; echo E2 | dd of=app.log bs=1 seek=9000001 2>/dev/null / e 3", "E2/E3"),
        // Compressed at once.
        ("pad 1; e 1 / e 2; rename; gzip app.log.1; e 3 / : / gunzip app.log.1", "E2 E3//"),
        ("e 1 / e 2; truncate; gzip app.log.1 / : / e 3", "E2//E3"),
        (": >app.log / e 1; rename; gzip app.log.1 / : / :", "E1//"),
        ("e 1; rename; gzip app.log.1 / : / :", "/"),
        ("e 1 / e 2; rename / pack app.log.1 / rm app.log.1 / :", "E2///"),
        ("e 1 / e 2; rename; pack app.log.1 / rm app.log.1", "E2/"),
        ("e 1 / rename; echo E2 | gzip >app.log.2.gz; echo E3 >app.log.3.gz", ""),
        ("e 1 / long 2100000; rename; gzip app.log.1", "skipped"),
        // Neither a rotation nor new text.
        ("e 1 / e 2 app-2.log; e 3 app.log.lock; rename / :", "/"),
        ("e 1; pad 1 / cp app.log new; mv new app.log; e 2", "E2"),
        (": >app.log / rm app.log; e 1 other.log; e 2", "E2"),
        // Missing at first.
        (": / e 1", "E1"),
        // Long.
        (": >app.log / long 262141; echo panic >>app.log; e 1", ".. E1"),
        (": >app.log / printf harmless >>app.log; long 900000; echo panic >>app.log", ""),
        (": >app.log / e 1; long 2100000; echo >>app.log; e 2 / :", "skipped E2/"),
    ] {
        assert_eq!(found_by(script), wanted, "{script}");
    }
}
