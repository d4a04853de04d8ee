//! The `process` probe.

use super::daemon::{start_daemon, unique};
use crate::support::*;

#[test]
fn a_process_is_matched_by_its_program_and_whole_arguments() {
    let host = Host::new();
    let script = unique(&host, "twatch.py");
    // `own` is a check of this very run with the wanted arguments.
    host.configure(&format!("[checks.a]\nprocess = ['python3', '{script}']\nafter = 'gate'\n[checks.gate]\nformat = 'exit'\ncommand = 'sleep 0.3'\n\
        [checks.own]\nformat = 'exit'\ncommand = ['~/python3', '-c', 'sleep 1; true', '{script}']"));
    host.write(&script, "read _ <fifo")
        .write(&format!("{script}.bak"), "read _ <fifo")
        .sh("mkfifo fifo; ln -s /bin/sh python3");
    let python = host.path("python3").display().to_string();
    let _decoys = [
        start_daemon(&host, &["tail", "-f", &script]),
        start_daemon(&host, &[&python, &format!("{script}.bak")]),
    ];
    host.finds("a", "DOWN", "no process matches");
    let _daemon = start_daemon(&host, &[&python, "-u", host.path(&script).to_str().unwrap()]);
    host.finds("a", "OK", "");
}
