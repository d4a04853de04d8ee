use serde_json::{Value, json};

use super::*;
use crate::probe::peer;

/// `disk` is DOWN, `fan` is DEGRADED and acked, `gate` is DOWN but does not alert, and `web` is OK.
fn of_0_2_0() -> Value {
    serde_json::from_str(include_str!("status-0.2.0.json")).unwrap()
}

fn edited(edits: &[(&str, Value)]) -> Value {
    let mut status = of_0_2_0();
    for (pointer, value) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        status.pointer_mut(parent).unwrap()[key] = value.clone();
    }
    status
}

fn stale(why: &str, edits: &[(&str, Value)]) -> Value {
    let top = [("/verdict", json!("STALE")), ("/exit", json!(3)), ("/reasons", json!([why]))];
    edited(&[&top, edits].concat())
}

fn answer(status: &Value, code: i32) -> Option<Answer> {
    Answer::read(&Output::of(format!("Welcome!\n{status}\n").as_bytes(), code))
}

fn parts_after(earlier: &Parts, status: &Value) -> Parts {
    answer(status, status["exit"].as_i64().unwrap() as i32).unwrap().reading(earlier).parts
}

fn in_words(parts: &Parts) -> String {
    let words = parts.iter().map(|(name, part)| {
        format!("{name} {}{}", part.verdict(), if part.is_muted() { " muted" } else { "" })
    });
    words.collect::<Vec<_>>().join(", ")
}

#[test]
fn each_alerting_check_is_a_part() {
    let reading = answer(&of_0_2_0(), 2).unwrap().reading(&Parts::NONE);
    assert_eq!(reading.reasons.to_string(), "disk: / is full; fan: it is slow");

    let is_peer = ("/checks/0/kind", json!("peer"));
    let unseen = [("/checks/3/last_verdict", Value::Null)];
    let own_timer = [("/checks/1/name", json!("timer")), ("/checks/1/kind", json!("own"))];
    let snoozed = ("/checks/0/snoozed_until", json!("2026-08-13T18:00:00Z"));
    for (status, parts) in [
        (of_0_2_0(), "disk DOWN, fan DEGRADED muted"),
        (edited(&[snoozed]), "disk DOWN muted, fan DEGRADED muted"),
        (edited(&[("/checks/0/verdict", json!("PAUSED"))]), "disk DOWN, fan DEGRADED muted"),
        (edited(std::slice::from_ref(&is_peer)), "fan DEGRADED muted"),
        (edited(&[is_peer, ("/named", json!(true))]), "disk DOWN, fan DEGRADED muted, gate DOWN"),
        (stale("no run has finished for 1h", &[]), "(timer) DOWN, disk DOWN, fan DEGRADED muted"),
        (stale("no run has finished for 1h", &own_timer), "(timer) DOWN muted, disk DOWN"),
        (stale("web has not been checked yet", &unseen), "disk DOWN, fan DEGRADED muted"),
        (
            stale("web is switched off", &[unseen[0].clone(), ("/named", json!(true))]),
            "disk DOWN, fan DEGRADED muted, gate DOWN, web DOWN",
        ),
    ] {
        assert_eq!(in_words(&parts_after(&Parts::NONE, &status)), parts, "{status}");
    }
}

#[test]
fn a_peer_that_says_why_it_is_stale_is_not_judged_by_its_words() {
    let bad = "disk DOWN, fan DEGRADED muted";
    for (why, check, parts) in [
        ("web wartet noch", json!("web"), bad.to_owned()),
        ("web is switched off", Value::Null, format!("(timer) DOWN, {bad}")),
    ] {
        let because = ("/stale_because", json!({"cause": "of_a_later_release", "check": check}));
        let status = stale(why, &[because, ("/checks/3/last_verdict", Value::Null)]);
        assert_eq!(in_words(&parts_after(&Parts::NONE, &status)), parts);
    }
}

#[test]
fn the_parts_of_a_check_there_are_parts_here_one_level_deep() {
    let part = |verdict| json!({"verdict": verdict, "reason": "it is full"});
    let (down, degraded) = (part("DOWN"), part("DEGRADED"));
    for (parts, expected) in [
        (json!({"/": down, "/a": degraded}), "disk > / DOWN, disk > /a DEGRADED"),
        (json!({"/a": degraded}), "disk DOWN, disk > /a DEGRADED"),
        (json!({"pi > a": degraded, "pi > b": down}), "disk > pi DOWN"),
    ] {
        let of_fan = ("/checks/1/parts", json!({"left": degraded}));
        let here = parts_after(&Parts::NONE, &edited(&[("/checks/0/parts", parts), of_fan]));
        assert_eq!(in_words(&here), format!("{expected}, fan > left DEGRADED muted"));
    }
}

#[test]
fn bad_parts_stay_while_there_is_no_word_of_them() {
    let bad = parts_after(&Parts::NONE, &of_0_2_0());
    let cut_off = answer::unreached(Reading::unparseable("no route"), &bad);
    assert_eq!(cut_off.reasons.to_string(), "no route; disk: / is full; fan: it is slow");
    assert_eq!(in_words(&cut_off.parts), "(unreached) UNPARSEABLE, disk DOWN, fan DEGRADED muted");

    let no_checks = [("/checks", json!([]))];
    let lost_state = parts_after(&cut_off.parts, &stale("no run has finished yet", &no_checks));
    assert_eq!(in_words(&lost_state), "(timer) DOWN, disk DOWN, fan DEGRADED muted");
    assert_eq!(parts_after(&lost_state, &of_0_2_0()), bad);
}

#[test]
fn only_a_status_that_agrees_with_itself_is_believed() {
    for (status, code) in [
        (of_0_2_0(), 255),
        (edited(&[("/checks", json!([]))]), 2),
        (edited(&[("/verdict", json!("OK"))]), 0),
        (edited(&[("/checks/0/last_verdict", json!("ON FIRE"))]), 2),
        (json!({"verdict": "OK", "exit": 0, "reasons": [], "host": "pi", "checks": []}), 0),
    ] {
        assert!(answer(&status, code).is_none(), "{status}");
    }
}

#[test]
fn a_destination_is_never_taken_for_an_option() {
    let line = |destination: &str| peer::read_line(&toml_edit::value(destination), Path::new("/"));
    assert!(["-oProxyCommand=x", " -v", "pi -p 22", ""].iter().all(|it| line(it).is_err()));
    let Ok(CommandLine::Direct { arguments, .. }) = line("me@pi") else { panic!() };
    assert!(arguments.join(" ").contains(" -- me@pi sh -c 'PATH="), "{arguments:?}");
}
