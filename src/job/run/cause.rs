//! Which lines of a failed job's output explain why it failed. They are often not the last ones,
//! since backup tools go on after an error and end with a summary.

const MOST_LINES: usize = 3;

/// The system's own words for an error. Such a line usually names the file or the host.
const SYSTEM_ERRORS: [&str; 14] = [
    "permission denied",
    "operation not permitted",
    "no such file",
    "no space left",
    "quota exceeded",
    "read-only file system",
    "input/output error",
    "connection refused",
    "connection reset",
    "timed out",
    "no route to host",
    "is unreachable",
    "could not resolve",
    "[errno ",
];
const WORDS_OF_FAILURE: [&str; 9] =
    ["error", "fatal", "failed", "failure", "cannot", "can't", "couldn't", "unable", "denied"];
const PHRASES_OF_FAILURE: [&str; 4] = ["could not ", "not found", " changed while", " changed as"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Nothing,
    Failure,
    SystemError,
}

/// The last three lines, unless an earlier one explains more. Then it is the two that explain most,
/// and the last one, which may be the cause in words that we do not know.
pub fn choose(output: &str) -> Vec<&str> {
    let has_words = |line: &&str| line.contains(char::is_alphanumeric);
    let lines: Vec<&str> = output.lines().filter(has_words).collect();
    let first_of_last = lines.len().saturating_sub(MOST_LINES);
    let mut ranked: Vec<(Evidence, usize)> =
        lines.iter().map(|line| evidence(line)).zip(0..).collect();
    ranked.retain(|&(evidence, _)| evidence != Evidence::Nothing);
    ranked.sort();
    if ranked.last().is_none_or(|&(_, best)| best >= first_of_last) {
        return lines[first_of_last..].to_vec();
    }
    let mut chosen: Vec<usize> =
        ranked.iter().rev().take(MOST_LINES - 1).map(|&(_, at)| at).collect();
    let ends_with_a_table = output.trim_end().ends_with("---");
    chosen.extend((!ends_with_a_table).then(|| lines.len() - 1));
    chosen.sort();
    chosen.dedup();
    chosen.into_iter().map(|at| lines[at]).collect()
}

fn evidence(line: &str) -> Evidence {
    let line = line.to_lowercase();
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
    // Whole words only, or a listing of files would offer `error.log`.
    let words = || line.split_whitespace().map(|word| word.trim_matches([':', ',', '[', ']', '!']));
    let has_word = words().any(|word| WORDS_OF_FAILURE.contains(&word));
    let counts_none = words().any(|word| word == "0");
    if has_any(&SYSTEM_ERRORS) {
        Evidence::SystemError
    } else if (has_word && !counts_none) || has_any(&PHRASES_OF_FAILURE) {
        Evidence::Failure
    } else {
        Evidence::Nothing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The files are the output of Debian 12's programs, each failing on one file or socket.
    #[test]
    fn the_cause_is_quoted_and_a_summary_is_not() {
        let cases: [(&str, &[&str]); 9] = [
            (include_str!("cause/borg.txt"), &["data/ledger.db: open: [Errno 13]"]),
            (include_str!("cause/borg-list.txt"), &["data/ledger.db: open", "terminating with"]),
            (include_str!("cause/restic.txt"), &["open data/ledger.db", "at least one source"]),
            (include_str!("cause/rsync.txt"), &["/srv/data/ledger.db", "rsync error: some"]),
            (include_str!("cause/tar.txt"), &["data/ledger.db: Cannot open", "tar: Exiting"]),
            (include_str!("cause/pg_dump.txt"), &["connection to server", "Is the server"]),
            ("error.log\nFailed: 0\none\ntwo\n===\nthree", &["one", "two", "three"]),
            ("fatal: early\none\ntwo\nthe lock is held", &["early", "the lock is held"]),
            ("", &[]),
        ];
        for (output, wanted) in cases {
            let chosen = choose(output);
            let fit = chosen.iter().zip(wanted).all(|(line, part)| line.contains(part));
            assert!(fit && chosen.len() == wanted.len(), "{chosen:?}");
        }
    }
}
