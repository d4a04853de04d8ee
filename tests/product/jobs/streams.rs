//! The job's streams and status are its own.

use std::fs::File;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use super::*;

#[test]
fn bytes_and_the_exit_code_pass_through_even_on_a_failure() {
    let host = Host::new();
    let bytes: Vec<u8> = (0..=255).cycle().take(3_000_001).collect();
    host.write("input", &bytes);
    let mut command = job(&host, &[], r"cat; printf 'no newline\377' >&2; exit 24");
    let output = command.stdin(File::open(host.path("input")).unwrap()).output().unwrap();
    assert_eq!(output.stderr, b"no newline\xff");
    assert!(output.stdout == bytes);
    assert_eq!(output.status.code(), Some(24));
    assert!(host.read(RECORD).len() < 24 * 1024);
}

#[test]
fn two_streams_into_one_file_keep_their_order() {
    let host = Host::new();
    host.script("both", "for n in $(seq 500); do echo out $n; echo err $n >&2; done");
    host.sh("./both >plain 2>&1; \"$BINARY\" job backup -- ./both >wrapped 2>&1");
    assert_eq!(host.read("wrapped"), host.read("plain"));
}

#[test]
fn a_reader_that_leaves_ends_the_job_as_it_would_have() {
    let host = Host::new();
    let mut wrapper = Background::start(job(&host, &[], "exec yes").stdout(Stdio::piped()));
    wrapper.0.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    assert_eq!(wrapper.0.wait().unwrap().signal(), Some(13));
    assert_has(host.reading("backup"), "DOWN: killed by signal 13 (SIGPIPE)");
}

#[test]
fn output_that_finds_no_room_is_never_a_success() {
    let host = Host::new();
    let full = File::create("/dev/full").unwrap();
    Finished::of(job(&host, &[], "echo row || exit 7").stdout(full)).exits(7);

    // Here the job's own writes succeed, and it is ours that fail.
    host.sh("ulimit -f 2000; \"$BINARY\" job dump -- head -c 5M /dev/zero >dump 2>complaint");
    assert_has(host.read("complaint"), "some of the output of dump was lost: File too large");
    assert_has(host.reading("dump"), "DOWN: exit 0, and some of its output was lost");
}

#[test]
fn a_child_in_the_background_neither_holds_it_up_nor_loses_its_output() {
    let host = Host::new();
    let mut command = job(&host, &[], &format!("({WAITS}; echo late) & echo early"));
    let mut wrapper = Background::start(command.stdout(File::create(host.path("out")).unwrap()));
    wait_until("the wrapper ends", || !wrapper.is_running());
    assert_eq!((wrapper.exit_code(), host.read("out").as_str()), (Some(0), "early\n"));
    host.write("go", "");
    wait_until("the child is heard", || host.read("out") == "early\nlate\n");
}

#[test]
fn a_stalled_reader_does_not_hold_up_the_news_and_loses_nothing() {
    let host = Host::new();
    let mut command = job(&host, &[], "head -c 70000 /dev/zero; exit 3");
    let mut wrapper = Background::start(command.stdout(Stdio::piped()));
    wait_until("it is told", || !host.transitions().is_empty());
    let length = wrapper.0.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
    assert_eq!((length, wrapper.exit_code()), (70000, Some(3)));
}

#[test]
fn a_command_starts_or_fails_as_in_a_shell() {
    let host = Host::new();
    host.write("plain", "echo ran $1\n");
    for (program, code) in [("./missing", 127), ("./plain", 126)] {
        let finished = host.call(&["job", "backup", "--", program]).exits(code);
        assert_has(finished.stderr, &format!("cannot run {program}"));
        assert_has(host.reading("backup"), &format!("DOWN: exit {code}: its command could not"));
    }
    host.sh("install plain no-first-line");
    let finished = host.call(&["job", "backup", "--", "./no-first-line", "--help"]).exits(0);
    assert_eq!(finished.stdout, "ran --help\n");
}
