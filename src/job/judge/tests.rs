use super::*;
use crate::job::Wrapper;
use crate::moment::{DAY, HOUR};

/// Each word is an event: `a` starts run a, and `a+`, `a-`, `a~` and `a!` are its success, failure,
/// DEGRADED and kill. An end with no start is a report. A number is that many hours passing.
fn after(events: &str, declared: &Limits) -> String {
    let mut now = Moment::default().plus(DAY);
    let mut record = JobRecord::new(now);
    record.flags = Limits { ok_exit: None, max_age: Some(26 * HOUR), max_runtime: Some(2 * HOUR) };
    for event in events.split_whitespace() {
        if let Ok(hours) = event.parse::<u32>() {
            now = now.plus(hours * HOUR);
            continue;
        }
        let (run, what) = event.split_at(1);
        let wrapper = Wrapper { boot: run.to_owned(), ..Wrapper::default() };
        let outcome = |verdict| Outcome::new(Reading::new(verdict, run), now, now);
        match what {
            "+" => record.end(&wrapper, outcome(Verdict::Ok)),
            "-" => record.end(&wrapper, outcome(Verdict::Down)),
            "~" => record.end(&wrapper, outcome(Verdict::Degraded)),
            "!" => record.end_abandoned(|other| *other == wrapper),
            _ => record.start(wrapper, now),
        }
    }
    match judge(&record, declared, now) {
        Judgement::Read(reading) => format!("{}: {}.", reading.verdict, reading.reasons),
        Judgement::Overdue(reading) => format!("overdue: {}.", reading.reasons),
        Judgement::Awaited(reason) => format!("awaited: {reason}."),
    }
}

#[test]
fn the_record_gives_the_verdict() {
    let cases = [
        ("26", "awaited: it has not run yet"),
        ("27", "overdue: no run has succeeded for 1d 2h: none since"),
        ("a 2", "awaited: its first run began"),
        ("a a+ 26", "OK: a; succeeded at"),
        ("a a+ 27", "overdue: no run has succeeded for 1d 2h: the last was"),
        ("a a+ 26 b 1", "overdue: "),
        ("a a-", "DOWN: a."),
        ("a a- 27", "DOWN: a; no run has succeeded"),
        ("a a- b", "DOWN: a."),
        ("a a- b b-", "DOWN: b."),
        ("a a- b b+", "OK: b"),
        ("a 3", "is still running after 2h."),
        ("a 3 b b+", "is still running after 2h."),
        ("a 3 a+", "OK: a"),
        ("a a+ b b!", "has no end on record"),
        ("a a! b", "has no end on record"),
        ("a a! b b+", "OK: b"),
        ("a b b+ a!", "has no end on record"),
        ("a b b- a+", "DOWN: b."),
        ("a b b+ a-", "DOWN: a."),
        ("a b a- b+", "OK: b"),
        ("a b a- b-", "DOWN: b; a."),
        ("a b b- a-", "DOWN: a; b."),
        ("a b b- a- c c+", "OK: c"),
        ("r-", "DOWN: r."),
        ("r- s~", "DEGRADED: s."),
        ("a a- r+", "OK: r"),
        ("a r~ a+", "DEGRADED: r."),
        ("r~ 27", "DOWN: no run has succeeded"),
    ];
    for (events, wanted) in cases {
        let found = after(events, &Limits::default());
        assert!(found.contains(wanted), "{events}: {found}");
    }
}

#[test]
fn a_declared_limit_beats_its_flag_and_leaves_the_others() {
    let declared = Limits { max_age: Some(7 * DAY), ..Limits::default() };
    assert!(after("a a+ 27", &declared).starts_with("OK"));
    assert!(after("a 3", &declared).starts_with("DOWN"));
}

#[test]
fn a_success_from_the_future_does_not_last() {
    let (mut record, now) = (JobRecord::default(), Moment::default());
    let ahead = now.plus(DAY);
    record.end(&Wrapper::default(), Outcome::new(Reading::new(Verdict::Ok, ""), ahead, ahead));
    let declared = Limits { max_age: Some(HOUR), ..Limits::default() };
    assert!(matches!(judge(&record, &declared, now), Judgement::Overdue(_)));
}
