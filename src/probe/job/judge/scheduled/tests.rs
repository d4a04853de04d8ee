use crate::base::moment::HOUR;
use crate::base::time_window::Windows;
use crate::probe::job::flags::Limits;
use crate::probe::job::flags::Setting::Is;
use crate::probe::job::judge::tests::assert_finds;
use crate::probe::job::judge::world::World;
use crate::probe::job::schedule::Schedule;

fn on(line: &str) -> Limits {
    Limits { schedule: Is(Schedule::try_from(vec![line.to_owned()]).unwrap()), ..Limits::default() }
}

/// The world starts on a Monday at 08:00.
#[test]
fn a_missed_time_is_down_until_a_success() {
    let cases = [
        ("65m", "awaited"),
        ("75m", "DOWN: it did not start at 2026-08-03"),
        ("3d", "DOWN: it did not start at 2026-08-03"),
        ("55m a a+ 20m", "DOWN"),
        ("65m a a+ 1d", "OK"),
        ("65m R+ 1d", "OK"),
        ("1h a a+ 1d 15m", "DOWN: it did not start at 2026-08-04"),
        ("2h a 1h", "DOWN"),
        ("a a+ 2h b 1h", "DOWN"),
        ("2h a a-", "DOWN: a; it did not start"),
        ("2h a a+", "OK"),
        ("4d 1h a a+ 3d", "OK"),
        ("4d 1h a a+ 3d 15m", "DOWN: it did not start at 2026-08-10"),
        ("1h a 25h a+ 1h", "OK"),
        ("skip:2h", "DOWN"),
    ];
    assert_finds(&on("0 9 * * 1-5"), &cases);
    assert_finds(&on("0 7 * * *"), &[("22h", "awaited")]);
    let long_grace = Limits { grace: Is(2 * HOUR), ..on("0 9 * * *") };
    assert_finds(&long_grace, &[("175m", "awaited"), ("185m", "DOWN")]);
    let with_limits = Limits { max_age: Is(HOUR), max_runtime: Is(HOUR), ..on("0 9 * * *") };
    assert_finds(&with_limits, &[("1h a a+ 2h", "overdue"), ("1h a 2h", "still running")]);
}

#[test]
fn a_time_when_the_host_was_away_is_excused_on_two_days() {
    let night = "gap:12h 12h ";
    let cases = [
        ("a a+ 50m gap:25m 1h", "OK"),
        ("a a+ 50m gap:15m 1h", "DOWN"),
        ("a a+ 65m gap:5h", "DOWN"),
        ("a a+ gap:5h skip:1h", "OK"),
        ("a a+ gap:5h 21h", "DOWN: it did not start at 2026-08-04"),
        ("a a+ gap:14d 30m", "OK"),
        (&format!("a a+ {night} {night}"), "OK"),
        (&format!("a a+ {night} {night} {night}"), "DEGRADED: the host is never awake"),
        (&format!("a a+ {night} {night} b b+ {night}"), "OK"),
        (&format!("a a+ {night} {night} {night} b b+"), "OK"),
        ("1h a a+ 5m back:10m 1h", "OK"),
        ("gap:300d a a+ 5m back:300d 2h", "DOWN"),
    ];
    assert_finds(&on("0 9 * * *"), &cases);
    assert_finds(&on("@hourly"), &[(&"gap:70m 5m ".repeat(4), "awaited")]);
}

#[test]
fn a_time_in_a_pause_is_excused() {
    for (window, wanted) in [("08:58-09:02", "awaited"), ("08:00-09:00", "DOWN")] {
        let mut world = World::new(&on("0 9 * * *"));
        world.pause = Windows::parse(&[window]).unwrap();
        assert!(world.after("2d").starts_with(wanted), "{window}");
    }
}

#[test]
fn a_schedule_takes_the_place_of_a_habit() {
    assert_finds(&on("@yearly"), &[(&("gap:1d a a+ ".repeat(5) + "5d"), "OK")]);
}

#[test]
fn a_new_schedule_owes_nothing_for_the_past() {
    let mut world = World::new(&on("0 9 * * *"));
    assert!(world.after("a a+ 5h").starts_with("DOWN"));
    world.limits = on("0 12 * * *");
    assert!(world.after("1h").starts_with("OK"));
}

#[test]
fn a_job_at_boot_must_start_in_each_boot() {
    let cases = [
        ("1d", "awaited"),
        ("boot 10m", "awaited"),
        ("boot 15m", "DOWN: it did not start within 10m of the boot"),
        ("a 5m", "OK: running since"),
        ("a a+ 9d", "OK: a"),
        ("a a+ b 3d", "OK: running since"),
        ("a a+ boot 10m", "OK: it may still start within 10m"),
        ("a a+ boot 15m", "DOWN"),
        ("a a+ boot 15m b", "OK: running since"),
        ("a a+ boot R+ 15m", "OK"),
        ("a a-", "DOWN: a."),
        ("a a- 5m b", "OK: running since"),
        ("a a- b b-", "DOWN: b."),
        ("a b a-", "DOWN: a."),
        ("a a- 5m boot", "DOWN: a"),
        // The shutdown killed it.
        ("a 5m a- boot", "OK: it may still start within 10m"),
        ("a 5m boot 5m b 1h", "OK: running since"),
        ("a 5m boot 15m", "DOWN"),
    ];
    assert_finds(&on("@reboot"), &cases);
}
