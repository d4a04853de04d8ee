use super::world::World;
use super::*;
use crate::base::moment::HOUR;
use crate::probe::job::flags::Setting::{Is, Never};

/// Each case is a list of events for [`World::after`], and a part of what is then found.
#[track_caller]
pub fn assert_finds(limits: &Limits, cases: &[(&str, &str)]) {
    for (events, wanted) in cases {
        let found = World::new(limits).after(events).to_owned();
        assert!(found.contains(wanted), "{events}: {found}");
    }
}

#[test]
fn the_record_gives_the_verdict() {
    let limits = Limits { max_age: Is(26 * HOUR), max_runtime: Is(2 * HOUR), ..Limits::default() };
    let cases = [
        ("26h", "awaited: it has not run yet"),
        ("27h", "overdue: no run has succeeded for 1d 3h, and the limit is 1d 2h: none since"),
        ("a 2h", "awaited: its first run began"),
        ("a a+ 26h", "OK: a; succeeded at"),
        ("a a+ gap:7d", "overdue: no run has succeeded for 7d, and the limit is 1d 2h: the last"),
        ("a a+ 26h b 1h", "overdue: "),
        ("a a+ back:2d", "overdue: its last success is dated"),
        ("a a-", "DOWN: a."),
        ("a a- 27h", "DOWN: a; no run has succeeded"),
        ("a a- b", "DOWN: a."),
        ("a a- b b-", "DOWN: b."),
        ("a a- b b+", "OK: b"),
        ("a 3h", "is still running after 2h."),
        ("a 3h b b+", "is still running after 2h."),
        ("a 3h a+", "OK: a"),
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
        ("R-", "DOWN: R."),
        ("R- S~", "DEGRADED: S."),
        ("a a- R+", "OK: R"),
        ("a R~ a+", "DEGRADED: R."),
        ("R~ 27h", "DOWN: no run has succeeded"),
    ];
    assert_finds(&limits, &cases);
}

#[test]
fn a_run_that_was_suspended_has_the_rest_of_its_time() {
    let cases = [
        ("a 55m sleep:9h 5m", "awaited"),
        ("a 55m sleep:9h 10m", "DOWN"),
        ("a 55m sleep:15m", "awaited"),
        ("a 30m gap:9h 10m", "awaited"),
        ("a 30m gap:9h 15m", "DOWN"),
        ("a 10m gap:9h skip:10m gap:9h", "awaited"),
        ("a 10m gap:9h skip:10m 5m", "awaited"),
        ("gap:9h 5m a 65m", "DOWN"),
    ];
    assert_finds(&Limits { max_runtime: Is(HOUR), ..Limits::default() }, &cases);
}

#[test]
fn allowed_failures_change_no_verdict() {
    let limits = Limits { allow_failures: Is(2), max_age: Is(3 * HOUR), ..Limits::default() };
    let cases = [
        ("a a-", "awaited: the run of"),
        ("a a+ b b- c c!", "allows; succeeded at"),
        ("a a+ b b- c c- d d-", "DOWN: d."),
        ("a a- b b- c c+ d d- e e-", "OK: the run of"),
        ("a a+ 2h b b- 2h", "overdue: "),
        ("a a+ R-", "DOWN: R."),
        ("a a+ R- b b-", "DOWN: b."),
        ("R- a a+ b b-", "OK: the run of"),
    ];
    assert_finds(&limits, &cases);
}

#[test]
fn with_no_limit_a_run_that_hangs_is_degraded() {
    let cases = [
        ("a a+ b 24h", "OK"),
        ("a a+ b 25h", "DEGRADED: the run of"),
        ("a 10h a+ b b+ c 30h", "OK"),
        ("a 10h a+ b b+ c 31h", "seems to hang: its longest run took 10h"),
        ("a a+ b 1h gap:3d", "OK"),
        ("a 3d", "awaited"),
        ("a 1h a/ b 3d", "OK"),
    ];
    assert_finds(&Limits::default(), &cases);
    assert_finds(&Limits { max_runtime: Never, ..Limits::default() }, &[("a a+ b 3d", "OK")]);
}

#[test]
fn with_no_limit_a_regular_job_that_stops_is_degraded() {
    let every = |gap: &str, times: usize| format!("{gap} a a+ ").repeat(times);
    let week = every("1d", 5);
    let cases = [
        (format!("{week} 4d"), "OK"),
        (format!("{week} 4d 5m"), "DEGRADED: it used to run every 1d, and"),
        (format!("{week} 5d a a+"), "OK"),
        (format!("{week} gap:14d 1d"), "OK"),
        (format!("{week} 1d gap:14d 3d"), "DEGRADED"),
        (format!("gap:300d a a+ back:300d {week} 5d"), "DEGRADED"),
        (every("1d", 4) + "9d", "OK"),
        (every("1h", 30) + "5d", "every 1h, and"),
        (every("7d", 5) + "21d", "OK"),
        (every("7d", 5) + "22d", "every 7d, and"),
        // A weekday job from Wednesday on.
        (every("1d", 3) + "3d a a+ 1d a a+ 9d", "OK"),
        (every("1d", 3) + "3d a a+ 1d a a+ 10d", "every 1d, and"),
        // By hand: on one day, on two, and now and then.
        (every("1h", 23) + "9d", "OK"),
        (every("10m", 9) + "1d" + " " + &every("10m", 9) + "9d", "OK"),
        (["1d", "7h", "2d", "4d", "1d"].map(|gap| every(gap, 1)).concat() + "20d", "OK"),
        // Neither a daemon that is stopped each night, nor a script that only reports.
        ("a 9h a/ 15h ".repeat(6) + "9d", "OK"),
        ("1d R+ ".repeat(6) + "9d", "OK"),
    ];
    for (events, wanted) in &cases {
        assert_finds(&Limits::default(), &[(events, wanted)]);
    }
    assert_finds(&Limits { max_age: Never, ..Limits::default() }, &[(&(week + "9d"), "OK")]);
}
