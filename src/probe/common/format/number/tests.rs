use crate::probe::common::format::tests::{format_of, reading};
use crate::probe::common::format::{Output, number};

const LIMITS: &str = "format = 'number'
    down_below = -10\ndegraded_below = 0\ndegraded_above = 70.5\ndown_above = 85";

#[test]
fn a_number_is_held_to_each_limit() {
    let cases = [
        ("-10.1", "DOWN: -10.1 is below the limit of -10"),
        ("-10", "DEGRADED: -10 is below the limit of 0"),
        ("0", "OK: 0 is not below 0 or above 70.5"),
        ("70.5", "OK: 70.5 is not below 0 or above 70.5"),
        ("85", "DEGRADED: 85 is above the limit of 70.5"),
        ("1e3", "DOWN: 1000 is above the limit of 85"),
    ];
    for (output, wanted) in cases {
        assert_eq!(reading(LIMITS, output, 0), wanted);
    }
}

#[test]
fn words_and_a_unit_may_stand_around_the_number() {
    let spellings = [
        "\u{feff} 48.5\r\n\r\n",
        "temp=48.5'C",
        "+48.5°C",
        "sda1: 48.5%",
        "took 48.5ms.",
        "\x1b[32m48.5\x1b[0m",
    ];
    for spelling in spellings {
        assert!(reading(LIMITS, spelling, 0).starts_with("OK: 48.5 is"), "{spelling:?}");
    }
    assert!(reading(LIMITS, "\u{2212}20 °C", 0).starts_with("DOWN: -20 is"));
}

#[test]
fn anything_but_one_number_is_unparseable() {
    let cases = [
        ("is empty", vec!["", " \n"]),
        ("has no number", vec!["N/A", "eth0 is up"]),
        ("has several numbers", vec!["1 2", "1\n2", "1,024", "12:30", "5 NaN"]),
        ("has no finite", vec!["NaN", "-inf", "1e999", "1.2.3", "2026-01-01", "0x1F", "0xFF"]),
        ("has a number with a scale", vec!["1.1G", "3KiB"]),
    ];
    for (cause, outputs) in cases {
        for output in outputs {
            let found = reading(LIMITS, output, 0);
            assert!(found.starts_with(&format!("UNPARSEABLE: its output {cause}")), "{found}");
        }
    }
    assert_eq!(reading(LIMITS, "0", 2), "UNPARSEABLE: it ended with exit 2; 0");
    let counted = reading(LIMITS, "0", 1);
    assert!(counted.starts_with("UNPARSEABLE") && counted.ends_with("set ok_exit = [0, 1]"));
}

#[test]
fn a_unit_has_the_same_scale_however_it_is_spelt() {
    let cases = [
        (
            number::PLAIN,
            "5|1 message|5 messages|3 B|2 s|48.3'C|7 packets|5% of disk|2 days_off|1 match",
        ),
        ("thousands", "MemFree: 12 kB|3 KiB|4 kilobytes|1.5 kW"),
        ("millions", "900 MiB|900m|900 Mbits/sec|800MHz"),
        ("billions", "1.2 GiB|1.2g|1.2Gb|1.2 G free"),
        ("milliseconds", "took 48.5ms.|3 msecs"),
        ("minutes", "1 minute|5 mins"),
        ("hours", "up 1 hour|2h"),
    ];
    for (scale, outputs) in cases {
        for output in outputs.split('|') {
            let reading = format_of(LIMITS).unwrap().judge(&Output::of(output.as_bytes(), 0));
            assert_eq!(reading.unit.as_deref().map(number::scale_of), Some(scale), "{output}");
        }
    }
}

#[test]
fn a_pointer_finds_the_number_in_json() {
    let keys = "format = 'number'\nverdict = '/0/n'\ndown_above = 5";
    let cases = [
        (r#"[{"n": 6, "m": 1}]"#, "DOWN: 6 is above the limit of 5"),
        (r#"[{"n": "4"}]"#, "OK: 4 is not above 5"),
        (r#"[{"n": NaN}]"#, "UNPARSEABLE: /0/n is not a number: null"),
        (r#"[{"n": [1]}]"#, "UNPARSEABLE: /0/n is not a number: [1]"),
        ("[]", "UNPARSEABLE: its JSON has no /0/n"),
        ("3", "UNPARSEABLE: its output is not JSON (exit 0): 3"),
    ];
    for (output, wanted) in cases {
        assert_eq!(reading(keys, output, 0), wanted);
    }
}

#[test]
fn limits_that_are_missing_or_contradict_are_refused() {
    let format = |limits| format_of(&format!("format = 'number'\n{limits}"));
    let cases = [
        ("", "needs a limit"),
        ("degraded_above = 9\ndown_above = 8", "contradict"),
        ("degraded_below = 8\ndown_below = 9", "contradict"),
        ("down_below = 9\ndegraded_above = 8", "contradict"),
        ("down_above = nan", "must be a number"),
        ("down_above = '80C'", "must be a number"),
    ];
    for (limits, cause) in cases {
        assert!(format(limits).unwrap_err().cause.contains(cause), "{limits}");
    }
    assert!(format("down_below = 3\ndown_above = 3").is_ok(), "exactly 3 is a fair demand");
}
