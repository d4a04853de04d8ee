use time::macros::{datetime, offset};
use time::{OffsetDateTime, UtcOffset};

use super::*;
use crate::base::moment::{DAY, HOUR};

/// Central Europe in 2026: the clocks change on 29 March and 25 October, both Sundays.
fn berlin(utc: OffsetDateTime) -> UtcOffset {
    let summer = datetime!(2026-03-29 01:00 UTC)..datetime!(2026-10-25 01:00 UTC);
    if summer.contains(&utc) { offset!(+2) } else { offset!(+1) }
}

/// Such as `08-10 22:00`, which is a Monday.
fn utc(time: &str) -> Moment {
    format!("2026-{}:00Z", time.replace(' ', "T")).try_into().unwrap()
}

fn windows(list: &str) -> Windows {
    Windows::parse(&list.split(';').collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_window_includes_its_start_and_not_its_end_and_adjoining_ones_end_together() {
    let cases = [
        ("22:00-07:00", "08-10 21:59", None),
        ("22:00-07:00", "08-10 22:00", Some("08-11 07:00")),
        ("22:00-07:00", "08-10 06:59", Some("08-10 07:00")),
        ("22:00-07:00", "08-10 07:00", None),
        ("22:00-00:00", "08-10 23:59", Some("08-11 00:00")),
        ("Sun 22:00-07:00", "08-10 03:00", Some("08-10 07:00")),
        ("Sun 22:00-07:00", "08-09 03:00", None),
        ("Fri-Mon", "08-14 00:00", Some("08-18 00:00")),
        ("Fri-Mon", "08-13 23:59", None),
        ("Mon,Wed 09:00-10:00", "08-11 09:30", None),
        ("Mon,Wed 09:00-10:00", "08-12 09:30", Some("08-12 10:00")),
        ("22:00-07:00;Sat-Sun 00:00-10:00", "08-14 23:00", Some("08-15 10:00")),
        ("12:00-13:00;13:00-14:00", "08-10 12:10", Some("08-10 14:00")),
    ];
    for (list, now, end) in cases {
        let (windows, now) = (windows(list), utc(now).plus(MINUTE / 2));
        assert_eq!(windows.contains_in(Zone(|_| UtcOffset::UTC), now), end.is_some(), "{list}");
        assert_eq!(
            windows.end_in(Zone(|_| UtcOffset::UTC), now),
            Some(end.map_or(now, utc)),
            "{list}"
        );
    }
    assert_eq!(windows("00:00-24:00").end(utc("08-10 12:00")), None);
}

#[test]
fn a_window_follows_the_wall_clock_when_the_clocks_change() {
    let cases = [
        ("22:00-07:00", "03-28 21:00", "03-29 05:00"),
        ("22:00-07:00", "10-24 20:00", "10-25 06:00"),
        // Its end is left out, and then its start.
        ("01:00-02:30", "03-29 00:00", "03-29 01:00"),
        ("02:30-04:00", "03-29 01:00", "03-29 02:00"),
        // It comes twice.
        ("02:00-02:30", "10-25 00:00", "10-25 00:30"),
        ("02:00-02:30", "10-25 01:00", "10-25 01:30"),
    ];
    for (list, start, end) in cases {
        assert!(
            !windows(list).contains_in(Zone(berlin), utc(start).minus(MINUTE)),
            "{list} at {start}"
        );
        assert_eq!(
            windows(list).end_in(Zone(berlin), utc(start)),
            Some(utc(end)),
            "{list} at {start}"
        );
    }
}

#[test]
fn a_window_reads_the_same_however_it_is_typed() {
    let spellings = [
        " sat - SUN  0:00 - 9:30 ",
        "Saturday–Sunday, 00:00–09:30",
        "Sat..Sun 00:00..09:30",
        "Su, Sa\u{a0}00:00-09:30",
    ];
    for text in spellings {
        assert_eq!(windows(text), windows("Sat-Sun 00:00-09:30"), "{text}");
    }
}

#[test]
fn a_window_that_cannot_be_read_is_refused_with_an_example() {
    let cases = [
        (" ", "is empty"),
        ("22:00", "needs a start and an end"),
        ("22-7", "\"22\" is not a time"),
        ("10:00pm-7:00am", "\"10:00pm\" is not a time"),
        ("22:00-24:01", "\"24:01\" is not a time"),
        ("22:60-23:00", "\"22:60\" is not a time"),
        ("22:5-23:00", "\"22:5\" is not a time"),
        ("24:00-07:00", "starts at 24:00"),
        ("07:00-07:00", "ends when it starts"),
        ("Sun 22:00-Mon 07:00", "\"mon 07:00\" is not a time"),
        ("S 01:00-02:00", "\"s\" is not a day"),
        ("night", "\"night\" is not a day"),
    ];
    for (text, cause) in cases {
        let refusal = Windows::parse(&[text]).unwrap_err();
        assert!(refusal.contains(cause) && refusal.contains("\"22:00-07:00\""), "{refusal}");
    }
}

#[test]
fn only_time_outside_the_windows_is_left() {
    let (from, to) = (utc("08-10 12:00"), utc("08-10 12:00").plus(DAY));
    assert!(windows("01:00-24:00").leave(Zone::HOST, HOUR, from, to));
    assert!(!windows("00:59-24:00").leave(Zone::HOST, HOUR, from, to));
    assert!(Windows::default().leave(Zone::HOST, DAY, to, from));
    assert!(!Windows::default().leave(Zone::HOST, DAY, from.plus(MINUTE / 2), to));
}
