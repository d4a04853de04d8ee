use proptest::prelude::*;

use super::*;

const FRAGMENTS: &[&str] =
    &["Status", ":", " ", "INFO", "\n", "\r", "|", "|---|", "#", "<", ">", "~~", "ß", "→"];

const FREE: &[&[u8]] = &[
    b"",
    b"\n \t\n",
    b"\xef\xbb\xbf",
    b"# Attention\n\nStatus: INFO\n\nCalm.\n",
    b"**Status:** INFO\n**Updated:** today\n",
    b"**Status**: _Info_\n",
    b"\xef\xbb\xbfStatus: INFO\r\n\r\nNo final newline",
    b"Status: INFO\rOld line ends\r",
    b"# INFO: calm\n\nNothing is open.\n",
    b"\n[INFO] calm\n",
    b"---\nstatus: \"INFO\"\n---\nThat REQUEST was answered.\n",
    b"+++\nstatus = 'info'\n+++\n",
    b"Status: INFO (no need to act)\n\nna\xefve bytes\n",
    b"# Attention\n\n- status: `info`\n- from: cron\n",
    b"> 1. STATUS : INFO.\n",
    b"## Status\n\nINFO\n\n## Details\n\nNone.\n",
    b"Status\r\n------\r\n\r\n**INFO**\r\n",
    b"| key | value |\n|---|---|\n| Status | INFO |\n",
    b"| Status | From |\n|:--|:--|\n| INFO | cron |\n",
    b"<b>Status:</b> INFO\n",
    b"<!-- status: info -->\nCalm.\n",
    b"Status: INFO\n\nThe backup's exit status: 0\n\n---\n\nStatus: INFO\n",
    "Status: ℹ️ INFO — calm\n".as_bytes(),
];

const HELD: &[&[u8]] = &[
    b"Ring the plumber.\n",
    b"Status: REQUEST\n\nRead the fan warning.\n",
    b"\xef\xbb\xbfstatus: request\r\n",
    b"Status: URGENT\n",
    b"Status: OK\n",
    b"Status:\n",
    b"Status: INFO -> REQUEST\n",
    "Status: INFO → see below\n".as_bytes(),
    b"Status: ~~INFO~~ open\n",
    b"~~Status: INFO~~\n\nNo, read this.\n",
    b"Status: INFO/REQUEST\n",
    b"Status: INFO, urgent\n",
    b"Status: INFORMATION\n",
    b"Status: info needed\n",
    b"Status: NOT INFO\n",
    b"**Status:** REQUEST\n\nINFO: see the log.\n",
    b"Status: INFO\n\nOld.\n\n---\n\nStatus: REQUEST\n\nNew.\n",
    b"Status: INFO\n\n## REQUEST: which disk?\n",
    b"Status: INFO\n\nUpdate at noon, status: REQUEST\n",
    b"# Information wanted\n\nWhich disk?\n",
    b"# Info needed\n",
    b"Which disk?\n\nINFO: it is the old one.\n",
    b"Set this to Status: INFO when you are done.\n",
    b"| Item | Status |\n|---|---|\n| a | INFO |\n| b | WAITING |\n",
    b"\xff\xfeS\0t\0a\0t\0u\0s\0:\0 \0R\0",
    b"\0\0\0\0",
];

#[test]
fn a_slot_is_free_only_if_it_is_blank_or_plainly_info() {
    for text in FREE {
        assert_eq!(holds(text), None, "{}", text.escape_ascii());
    }
    for text in HELD {
        assert!(holds(text).is_some(), "{}", text.escape_ascii());
    }
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn any_bytes_give_a_result_and_a_request_always_holds(
        pieces in prop::collection::vec(prop_oneof![
            prop::collection::vec(any::<u8>(), 0..12),
            prop::sample::select(FRAGMENTS).prop_map(Vec::from),
        ], 0..40),
    ) {
        let bytes = pieces.concat();
        prop_assert!(holds(&bytes).is_none_or(|holds| !holds.contains(char::is_control)));
        let with_request = [&bytes[..], b"\n\nStatus: REQUEST\n"].concat();
        prop_assert_eq!(holds(&with_request), Some("a live REQUEST".to_owned()));
    }
}
