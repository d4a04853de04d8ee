//! Monitoring plugins: the exit code is the verdict.

use super::output::{Output, end_of};
use crate::text;
use crate::verdict::{Reading, Verdict};

pub(super) fn read(output: &Output) -> Reading {
    let verdict = match output.code {
        0 => Verdict::Ok,
        1 => Verdict::Degraded,
        2 => Verdict::Down,
        _ => Verdict::Unparseable,
    };
    // Performance data follows a `|` on the first line, and all that follows the next `|`.
    let stdout = text::decode(&output.stdout.head);
    let (first, rest) = stdout.trim().split_once('\n').unwrap_or((stdout.trim(), ""));
    let lines: Vec<&str> = [first, rest]
        .into_iter()
        .flat_map(|part| part.split('|').take(1))
        .flat_map(str::lines)
        .collect();
    if lines.is_empty() {
        return Reading::with_reasons(
            verdict,
            [format!("printed nothing ({})", output.ending().words), end_of(&output.stderr)],
        );
    }
    Reading::with_reasons(verdict, lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_is_kept_and_performance_data_is_not() {
        let stdout =
            b"DISK WARNING | /=2643MB\r\n/ 77%\r\n/boot 69% | /boot=68MB\r\n/home=69357MB\r\n";
        let reading = read(&Output::of(stdout, 1));
        assert_eq!(
            reading,
            Reading::with_reasons(Verdict::Degraded, ["DISK WARNING", "/ 77%", "/boot 69%"])
        );
    }
}
