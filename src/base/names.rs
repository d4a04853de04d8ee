//! Looking up the names that a person typed, and suggesting the nearest for a mistyped one.

use std::collections::BTreeSet;
use std::fmt;

use glob::Pattern;

/// The threshold that clap uses to suggest a flag.
const LEAST_LIKENESS: f64 = 0.7;

/// The end of a message, such as "; did you mean `disk`?". It is empty if no name is near.
pub fn suggestion(typed: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let typed = typed.to_lowercase();
    let rated = known.into_iter().map(|name| {
        let name = name.as_ref().to_owned();
        (strsim::jaro(&typed, &name.to_lowercase()), name)
    });
    match rated.max_by(|(one, _), (other, _)| one.total_cmp(other)) {
        Some((likeness, name)) if likeness > LEAST_LIKENESS => format!("; did you mean `{name}`?"),
        _ => String::new(),
    }
}

/// The checks that the `typed` names select among the `known` ones. Every command that takes a
/// check's name looks it up here.
pub fn select(
    typed: &[impl AsRef<str>],
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<String>, NoSuchCheck> {
    let known: Vec<_> = known.into_iter().collect();
    let find = |typed: &str| {
        if known.iter().any(|name| name.as_ref() == typed) {
            return Ok(typed.to_owned());
        }
        Err(NoSuchCheck::Named { typed: typed.to_owned(), suggestion: suggestion(typed, &known) })
    };
    typed.iter().map(|name| find(name.as_ref())).collect()
}

/// As [`select`], but a name may be a pattern such as `task-*`, which must match some check.
pub fn select_matching(
    typed: &[String],
    known: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<String>, NoSuchCheck> {
    let known: BTreeSet<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let mut selected = Vec::new();
    for typed in typed {
        let pattern = Pattern::new(typed).unwrap_or_default();
        let mut found: Vec<String> =
            known.iter().filter(|it| pattern.matches(it)).cloned().collect();
        if found.is_empty() {
            if Pattern::escape(typed) != *typed {
                return Err(NoSuchCheck::Matching(typed.clone()));
            }
            found = select(&[typed], &known)?;
        }
        found.retain(|name| !selected.contains(name));
        selected.extend(found);
    }
    Ok(selected)
}

#[derive(Debug)]
pub enum NoSuchCheck {
    Named { typed: String, suggestion: String },
    Matching(String),
}

impl fmt::Display for NoSuchCheck {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named { typed, suggestion } => {
                write!(out, "there is no check named `{typed}`{suggestion}")
            }
            Self::Matching(pattern) => write!(out, "no check matches the pattern `{pattern}`"),
        }
    }
}

impl std::error::Error for NoSuchCheck {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["disk", "backup", "backup-disk"];
        for typed in ["bakcup", "BACKUP", "backu", "bckup"] {
            assert_eq!(suggestion(typed, known), "; did you mean `backup`?", "{typed}");
        }
        assert_eq!(suggestion("router", known), "");
    }

    #[test]
    fn a_pattern_that_matches_nothing_is_not_called_a_name() {
        let refusal =
            |typed: &str| select_matching(&[typed.into()], ["a"]).unwrap_err().to_string();
        assert_eq!(refusal("zz*"), "no check matches the pattern `zz*`");
        assert_eq!(refusal("zz"), "there is no check named `zz`");
    }
}
