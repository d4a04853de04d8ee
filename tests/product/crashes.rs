//! A run dies, or its disk fails, at each call that changes a file. Later runs must finish the job.

use crate::support::*;

const CALLS: [&str; 9] =
    ["write", "fsync", "rename", "renameat", "renameat2", "unlink", "unlinkat", "mkdir", "linkat"];

struct Story {
    slot: Option<&'static str>,
    /// The last of these is the run that is hit.
    outputs: &'static [&'static str],
    a_person_edits: bool,
    has_renameat2: bool,
}

const ESCALATION: Story =
    Story { slot: Some(INFO), outputs: &[DOWN], a_person_edits: false, has_renameat2: true };
const RECOVERY: Story = Story { outputs: &[DOWN, OK], ..ESCALATION };

/// What a person would find in the end, and whether the fault was injected at all.
fn play(story: &Story, call: &str, fault: Option<String>) -> (String, bool) {
    let host = Host::with("escalate_after = 1", RECORDING_HOOK);
    story.slot.map(|text| host.write(SLOT, text));
    let (last, earlier) = story.outputs.split_last().unwrap();
    host.sees(&[OK]).sees(earlier).says("a", last);
    if story.a_person_edits {
        host.write(SLOT, REQUEST);
    }
    let mut options = vec![format!("trace=?{call},renameat2")];
    options.extend((!story.has_renameat2).then(|| "inject=renameat2:error=EINVAL".to_owned()));
    options.extend(fault.map(|fault| format!("inject=?{call}:{fault}")));
    let strace = ["strace", "-o", "trace"]
        .into_iter()
        .chain(options.iter().flat_map(|option| ["-e", option]));
    let hit = host.call_under(&strace.collect::<Vec<_>>(), &["run"]);
    assert_lacks(&hit.stderr, "panicked");
    let was_hit = hit.code.is_none()
        || host
            .read("trace")
            .lines()
            .any(|line| line.contains("INJECTED") && !line.contains("EINVAL"));

    let held_the_slot = host.run(2).holds_slot();
    host.sees(&[OK]).tick(1);
    let transitions = host.transitions_of("a");
    // A hook may hear the same thing twice, but it must hear each thing.
    let mut heard = host.hook_heard("a");
    heard.dedup();
    let (log, history) = (host.read(ATTENTION_LOG), host.read(&in_state("history.jsonl")));
    let counts =
        [log.matches("**a** recovered").count(), history.matches("\"check\":\"a\"").count()];
    let displaced_is_safe =
        story.slot.is_none_or(|text| host.read(SLOT) == text || log.matches(text).count() == 1);
    let litter = host
        .sh(&format!("ls -A . {STATE} | grep -e attention_owned -e displaced -e '^.USER' || true"));
    (
        format!(
            "{transitions:?} {heard:?} {held_the_slot} {:?} {counts:?} {displaced_is_safe} {litter:?}",
            host.bytes(SLOT).map(String::from_utf8)
        ),
        was_hit,
    )
}

fn sweep(story: Story, faults: &[&str]) {
    let (unharmed, _) = play(&story, "write", None);
    assert_has(&unharmed, "true \"\"");
    for fault in faults {
        let mut hits = 0;
        for call in CALLS.into_iter().filter(|&call| story.has_renameat2 || call != "renameat2") {
            for nth in 1.. {
                let fault =
                    fault.replace("NTH", &nth.to_string()).replace("NEXT", &(nth + 1).to_string());
                let (ending, was_hit) = play(&story, call, Some(fault.clone()));
                assert_eq!(ending, unharmed, "{call}:{fault}");
                if !was_hit {
                    break;
                }
                hits += 1;
            }
        }
        assert!(hits > 20, "only {hits} calls were hit with {fault}");
    }
}

const KILL: &[&str] = &["signal=KILL:when=NTH"];
/// Two failures in a row also defeat the second try.
const ERRORS: &[&str] =
    &["error=ENOSPC:when=NTH", "error=EIO:when=NTH", "error=ENOSPC:when=NTH..NEXT"];

#[test]
fn a_kill_anywhere_in_an_escalation() {
    sweep(ESCALATION, KILL);
    sweep(Story { slot: None, ..ESCALATION }, KILL);
}

#[test]
fn a_kill_anywhere_in_a_recovery() {
    sweep(RECOVERY, KILL);
    sweep(Story { slot: None, ..RECOVERY }, KILL);
}

#[test]
fn a_kill_anywhere_in_a_rewrite_or_a_surrender() {
    sweep(Story { outputs: &[DOWN, DEGRADED], ..ESCALATION }, KILL);
    sweep(Story { a_person_edits: true, ..RECOVERY }, KILL);
}

#[test]
fn a_kill_anywhere_without_renameat2() {
    sweep(Story { has_renameat2: false, ..ESCALATION }, KILL);
    sweep(Story { has_renameat2: false, ..RECOVERY }, KILL);
}

#[test]
fn a_disk_error_anywhere_in_an_escalation() {
    sweep(ESCALATION, ERRORS);
}

#[test]
fn a_disk_error_anywhere_in_a_recovery() {
    sweep(RECOVERY, ERRORS);
}
