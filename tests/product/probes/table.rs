//! Many checks, judged in one run.

use crate::support::*;

/// Each row is a check's keys, as in an inline table, and how its reading starts.
#[track_caller]
pub fn assert_readings(host: &Host, rows: &[(String, &str)]) {
    let checks =
        rows.iter().enumerate().map(|(n, (keys, _))| format!("checks.c{n} = {{ {keys} }}\n"));
    host.configure(&format!("toast = false\n{}", checks.collect::<String>())).run(1);
    let wrong = rows.iter().enumerate().filter_map(|(n, (keys, wanted))| {
        let found = host.reading(&format!("c{n}"));
        (!found.starts_with(wanted))
            .then(|| format!("{keys}\n  wanted {wanted}\n  found  {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}
