//! Other programs write the slot and take no lock.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::support::*;

/// Stops a run just before its first call that moves the slot, lets `interfere` write, and goes on.
fn race(host: &Host, interfere: impl FnOnce()) {
    let mut run = Stalled::before(host, "/^rename", SLOT);
    interfere();
    run.release(host);
    assert_eq!(run.exit_code(), Some(0));
}

fn a_late_write_keeps_the_slot(new_host: impl Fn() -> Host) {
    for by_rename in [false, true] {
        for (start, runs) in [
            (Some(INFO), &[DOWN][..]),
            (None, &[DOWN]),
            (Some(INFO), &[DOWN, OK]),
            (None, &[DOWN, OK]),
            (Some(INFO), &[DOWN, DEGRADED]),
        ] {
            let host = new_host();
            start.map(|text| host.write(SLOT, text));
            let (last, earlier) = runs.split_last().unwrap();
            host.sees(earlier).says("a", last);
            race(&host, || {
                host.write(if by_rename { "theirs" } else { SLOT }, REQUEST);
                if by_rename {
                    fs::rename(host.path("theirs"), host.path(SLOT)).unwrap();
                }
            });
            assert_eq!(host.read(SLOT), REQUEST, "{start:?} {runs:?}");
            assert_eq!(host.sees(&[OK]).read(SLOT), REQUEST);
            assert_eq!(host.read(ATTENTION_LOG).contains(INFO), start.is_some());
        }
    }
}

#[test]
fn a_write_between_our_read_and_our_swap_keeps_the_slot() {
    a_late_write_keeps_the_slot(|| Host::with("escalate_after = 1", ""));
}

#[test]
fn the_same_holds_on_a_file_system_without_renameat2() {
    with_own_mounts(|_| {
        let on_fuse = || {
            let host = Host::with("escalate_after = 1", "");
            host.sh("bindfs -o attr_timeout=0,entry_timeout=0 . .");
            host
        };
        let host = on_fuse();
        host.write(SLOT, INFO)
            .says("a", DOWN)
            .call_under(&["strace", "-f", "-o", "trace", "-e", "trace=renameat2"], &["run"])
            .exits(0);
        assert_has(host.read("trace"), "RENAME_EXCHANGE) = -1 EINVAL");
        assert!(host.holds_slot());
        assert_eq!(host.sees(&[OK]).read(SLOT), INFO);
        a_late_write_keeps_the_slot(on_fuse);
    });
}

#[test]
fn a_write_through_a_file_opened_before_our_swap_reaches_the_attention_log() {
    let host = Host::with("escalate_after = 1", "");
    host.write(SLOT, INFO);
    for verdict in [DOWN, OK] {
        let mut opened = OpenOptions::new().append(true).open(host.path(SLOT)).unwrap();
        host.write(ATTENTION_LOG, "").sees(&[verdict]);
        for words in ["first words\n", "later words\n"] {
            host.tick(2);
            opened.write_all(words.as_bytes()).unwrap();
        }
        drop(opened);
        let log = host.tick(2).read(ATTENTION_LOG);
        assert_eq!(["first words", "later words"].map(|it| log.matches(it).count()), [1, 1]);
        assert!(!host.has(&in_state("displaced")));
    }
}

/// Each run examines the files that recent runs displaced, so three homes are quicker than one.
#[test]
fn a_busy_writer_loses_nothing_to_hundreds_of_escalations_and_recoveries() {
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(write_through_a_hundred_outages);
        }
    });
}

fn write_through_a_hundred_outages() {
    let host = Host::in_memory();
    let (slot, theirs, is_over) = (host.path(SLOT), host.path("theirs"), AtomicBool::new(false));
    // Each note is added to what is there, or first copied out of it, so only we could lose one.
    let write_notes = || {
        let (mut written, mut seen) = (0_u64, String::new());
        while !is_over.load(Ordering::SeqCst) {
            let note = format!("\nnote {written}.\n");
            if written % 2 == 0 {
                fs::write(&theirs, format!("Status: INFO\n{note}")).unwrap();
                let exchange = rustix::fs::renameat_with(
                    rustix::fs::CWD,
                    &theirs,
                    rustix::fs::CWD,
                    &slot,
                    rustix::fs::RenameFlags::EXCHANGE,
                );
                exchange.unwrap();
                seen += &fs::read_to_string(&theirs).unwrap();
                fs::remove_file(&theirs).unwrap();
            } else {
                OpenOptions::new()
                    .append(true)
                    .open(&slot)
                    .unwrap()
                    .write_all(note.as_bytes())
                    .unwrap();
            }
            written += 1;
            // From well inside one run to longer than two.
            std::thread::sleep(Duration::from_micros((written * 7919 % 200).pow(2)));
        }
        (written, seen)
    };
    host.write(SLOT, INFO);
    let (written, seen) = std::thread::scope(|scope| {
        let writer = scope.spawn(write_notes);
        let cycles = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for cycle in 0..100 {
                // A new name each time, or the check would count as flapping.
                host.configure(&format!(
                    "escalate_after = 1\n[checks.c{cycle}]\ncommand = ['cat', 'a.json']"
                ))
                .sees(&[DOWN, OK]);
            }
        }));
        is_over.store(true, Ordering::SeqCst);
        cycles.unwrap();
        writer.join().unwrap()
    });
    let log = host.tick(2).read(ATTENTION_LOG);
    let everywhere = [seen, host.read(SLOT), log.clone()].concat();
    let found: std::collections::HashSet<&str> = everywhere.lines().collect();
    let lost: Vec<u64> =
        (0..written).filter(|number| !found.contains(format!("note {number}.").as_str())).collect();
    assert!(lost.is_empty(), "of {written} notes, these are lost: {lost:?}");
    assert!(
        log.contains("displaced from") && log.contains("recovered"),
        "the writer and the runs never met"
    );
}
