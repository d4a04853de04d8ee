use time::macros::{datetime, offset};

use super::*;

const UTC: Zone = Zone(|_| offset!(UTC));
const BERLIN: Zone = Zone(|utc| {
    let summer = datetime!(2026-03-29 01:00 UTC)..datetime!(2026-10-25 01:00 UTC);
    if summer.contains(&utc) { offset!(+2) } else { offset!(+1) }
});

fn read(lines: &str) -> Result<Schedule, String> {
    Vec::from_iter(lines.split(';').map(str::to_owned)).try_into()
}

/// Times are in UTC, as `MM-DD HH:MM`.
#[track_caller]
fn assert_comes(lines: &str, zone: Zone, after: &str, wanted: &str) {
    let schedule = read(lines).unwrap();
    let after = Moment::try_from(format!("2026-{}:00.5Z", after.replace(' ', "T"))).unwrap();
    let times = std::iter::successors(Some(after), |&time| schedule.after(time, zone)).skip(1);
    let shown = times.map(|time| String::from(time)[5..16].replace('T', " "));
    assert_eq!(Vec::from_iter(shown.take(wanted.split(',').count())).join(", "), wanted, "{lines}");
}

#[test]
fn a_line_means_what_it_does_to_cron() {
    let cases = [
        ("0 9 * * 1-5", "08-07 09:00, 08-10 09:00"),
        (" 00\t09 * Jul,AUG Mon-Wed ", "08-10 09:00, 08-11 09:00, 08-12 09:00, 08-17 09:00"),
        ("0 9 * * 7", "08-09 09:00"),
        ("0 9 * * 0", "08-09 09:00"),
        ("0 9 * * 6-7", "08-08 09:00, 08-09 09:00, 08-15 09:00"),
        // A step starts again in each hour, and counts days from the first.
        ("*/25 * * * *", "08-07 00:25, 08-07 00:50, 08-07 01:00"),
        ("*/90 * * * *", "08-07 01:00, 08-07 02:00"),
        ("1-5/3,30 0 * * *", "08-07 00:01, 08-07 00:04, 08-07 00:30"),
        ("0 0 */10 * *", "08-11 00:00, 08-21 00:00, 08-31 00:00, 09-01 00:00"),
        // Either day will do, unless one of the two fields starts with a star.
        ("0 12 10 * fri", "08-07 12:00, 08-10 12:00, 08-14 12:00"),
        ("0 12 */2 * fri", "08-07 12:00, 08-21 12:00, 09-11 12:00"),
        ("0 12 8-14 * */7", "08-09 12:00, 09-13 12:00"),
        ("0 12 1-31 * fri", "08-07 12:00, 08-08 12:00"),
        ("0 0 29 2 *", "02-29 00:00"),
        ("@hourly", "08-07 01:00"),
        ("@daily", "08-08 00:00"),
        ("@midnight", "08-08 00:00"),
        ("@weekly", "08-09 00:00"),
        ("@monthly", "09-01 00:00"),
        ("@yearly", "01-01 00:00"),
        ("@annually", "01-01 00:00"),
        ("0 9 * * *;@reboot;30 8 * * sat", "08-07 09:00, 08-08 08:30, 08-08 09:00"),
        ("@reboot", ""),
    ];
    for (lines, wanted) in cases {
        // A Friday.
        assert_comes(lines, UTC, "08-07 00:00", wanted);
    }
}

#[test]
fn when_the_clocks_change_a_fixed_time_comes_once() {
    assert_comes("30 2 * * *", BERLIN, "03-28 00:00", "03-28 01:30, 03-29 01:00, 03-30 00:30");
    assert_comes("30 2 * * *", BERLIN, "10-24 00:00", "10-24 00:30, 10-25 00:30, 10-26 01:30");
    assert_comes("30 2 * * *", BERLIN, "10-25 01:10", "10-26 01:30");
    assert_comes("30 * * * *", BERLIN, "03-29 00:00", "03-29 00:30, 03-29 01:30");
    assert_comes("30 * * * *", BERLIN, "10-25 00:00", "10-25 00:30, 10-25 01:30, 10-25 02:30");
    // cron takes this for a fixed time too, since neither field starts with a star.
    assert_comes("30 0-4/2 * * *", BERLIN, "10-25 00:00", "10-25 00:30, 10-25 03:30");
}

#[test]
fn a_line_that_cron_refuses_or_never_runs_is_refused() {
    let lines = "5/10 * * * *|*/0 * * * *|60 * * * *|0 0 0 * *|0 0 L * *|0 0 ? * *|0 0 * * 5#2|\
                 0 0 1W * *|0 0 1 * +1|0 22-2 * * *|0 0 31 2 *|0 0 * *|0 0 0 * * *|@often|daily|";
    for line in lines.split('|') {
        assert!(read(line).is_err_and(|why| why.contains("as in a crontab")), "{line}");
    }
}
