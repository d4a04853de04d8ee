//! A mistyped name gets the nearest one.

/// As for clap's suggestions, so that a name is met like a flag.
const LEAST_LIKENESS: f64 = 0.7;

/// To end a message with. It is empty if none of `known` is near.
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

pub fn no_such_check(typed: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("there is no check named `{typed}`{}", suggestion(typed, known))
}

/// The error is about the first of `typed` that is not `known`.
pub fn ensure_checks(typed: &[String], known: &[String]) -> Result<(), String> {
    match typed.iter().find(|name| !known.contains(name)) {
        Some(name) => Err(no_such_check(name, known)),
        None => Ok(()),
    }
}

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
}
