//! Looking up the names that a person typed, and suggesting the nearest for a mistyped one.

use std::fmt;

use glob::{Pattern, PatternError};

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

/// A pattern as a shell reads it. The crate knows only `[!a]`, and would take `[^a]` to match `a`.
pub fn pattern(text: &str) -> Result<Pattern, PatternError> {
    Pattern::new(&text.replace("[^", "[!"))
}

/// The checks that the `typed` names select among the `known` ones.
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

#[derive(Debug)]
pub enum NoSuchCheck {
    Named { typed: String, suggestion: String },
    Matching(String),
    Part { typed: String, suggestion: String },
}

impl fmt::Display for NoSuchCheck {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named { typed, suggestion } => {
                write!(out, "there is no check named `{typed}`{suggestion}")
            }
            Self::Matching(pattern) => write!(out, "no check matches the pattern `{pattern}`"),
            Self::Part { typed, suggestion } => {
                write!(out, "no part that has failed lately matches `{typed}`{suggestion}")
            }
        }
    }
}

impl std::error::Error for NoSuchCheck {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_negated_in_either_spelling() {
        for text in ["w@[^3]", "w@[!3]"] {
            assert_eq!(
                ["w@3", "w@4", "w@^"].map(|name| pattern(text).unwrap().matches(name)),
                [false, true, true]
            );
        }
        assert!(pattern(&Pattern::escape("a[^b]")).unwrap().matches("a[^b]"));
    }

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["disk", "backup", "backup-disk"];
        for typed in ["bakcup", "BACKUP", "backu", "bckup"] {
            assert_eq!(suggestion(typed, known), "; did you mean `backup`?", "{typed}");
        }
        assert_eq!(suggestion("router", known), "");
    }
}
