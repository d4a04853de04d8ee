use proptest::prelude::*;

use super::*;
use crate::probe::format::{Output, exit, nagios};
use crate::verdict::REASONS_LIMIT;

fn reading_of(stdout: &str) -> Reading {
    read(stdout.as_bytes(), &Ending::new(true, "exit 0"), &JsonRules::default())
}

fn verdict_of(stdout: &str) -> Verdict {
    reading_of(stdout).verdict
}

#[test]
fn json_is_read_however_it_is_saved() {
    let spellings = [
        "{\"verdict\": \"DOWN\", \"reasons\": [\"why\"]}",
        "\u{feff}{\"verdict\": \"DOWN\", \"reasons\": [\"why\"]}\r\n\r\n",
        "{\r\n  \"Verdict\": \" Down \",\r\n  \"REASONS\": \"why\"\r\n}\r\n",
        "warning: an old option\n{\"status\": \"fail\", \"output\": \"why\"}\n",
        "[WARN] {not json}\n{\n\t\"status\": \"critical\",\n\t\"notes\": [\"why\"]\n}\ndone\n",
        "{\"verdict\": \"ok\"}\n{\"verdict\": \"wedged\", \"status\": \"ok\", \"reasons\": [\"why\"]}",
        "\x1b[1m{\"verdict\": \x1b[32m\"DOWN\"\x1b[0m, \"reasons\": [\"why\"]}\x1b[0m",
    ];
    for spelling in spellings {
        assert_eq!(reading_of(spelling), Reading::new(Verdict::Down, "why"), "{spelling:?}");
    }
}

#[test]
fn each_word_has_its_verdict() {
    let words = [
        ("OK", "ok pass up Healthy"),
        ("DEGRADED", "degraded WARN warning"),
        ("DOWN", "down fail error critical unhealthy wedged STALE unparseable"),
        ("UNPARSEABLE", "fine"),
    ];
    for (verdict, words) in words {
        for word in words.split(' ') {
            let reading = reading_of(&format!("{{\"status\": \"{word}\"}}"));
            assert_eq!(reading.verdict.word(), verdict, "{word}");
            assert!(verdict == "OK" || reading.reasons.to_string().contains(word), "{reading:?}");
        }
    }
    assert_eq!(
        reading_of("{\"state\": \"ok\"}"),
        Reading::unparseable("its JSON has no `verdict` or `status`")
    );
}

#[test]
fn an_inner_object_is_never_the_verdict() {
    assert_eq!(
        verdict_of("note\n{\"verdict\": \"down\", \"parts\": [\n{\"status\": \"ok\"}\n]}"),
        Verdict::Down
    );
    assert_eq!(
        verdict_of("{\"verdict\": \"down\", \"parts\": [\n{\"status\": \"ok\"}"),
        Verdict::Unparseable
    );
    assert_eq!(verdict_of("[\n{\"status\": \"ok\"}\n]"), Verdict::Unparseable);
}

#[test]
fn the_last_object_wins() {
    assert_eq!(
        verdict_of("[WARN] x\n{\"status\": \"ok\"}\n{oops\n{\"status\": \"warn\"}\ndone"),
        Verdict::Degraded
    );
}

const FRAGMENTS: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    "\n",
    "\"",
    "\\u0000",
    "\x1b[",
    "é",
    "|",
    "{\"verdict\":\"down\",\"reasons\":\"",
    "\"}",
];

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn any_output_gives_a_bounded_printable_reading(
        pieces in prop::collection::vec(prop_oneof![
            prop::collection::vec(any::<u8>(), 0..40),
            prop::sample::select(FRAGMENTS).prop_map(Vec::from),
        ], 0..60),
        code in 0..256,
    ) {
        let output = Output::of(&pieces.concat(), code);
        let json = read(&output.stdout.head, &output.ending(), &JsonRules::default());
        for reading in [json, nagios::read(&output), exit::read(&output)] {
            let reasons = reading.reasons.to_string();
            prop_assert!(reasons.len() <= REASONS_LIMIT && !reasons.contains(char::is_control));
            prop_assert!(reading.verdict.is_bad() || code == 0);
            prop_assert!(!reading.verdict.is_bad() || !reasons.is_empty());
        }
    }
}
