//! Reads the secret in a `token_file` or a `url_file`.

use std::path::Path;

use anyhow::{Context, anyhow, bail};

use crate::base::redact::{self, Secrets};
use crate::base::text;
use crate::sys::files::{self, MIB};

/// The one line of a file, without the space around it. From now on it is hidden in all text.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let line = read_line(path).map_err(|error| {
        let cause = format!("{error:#}");
        match redact::line(&cause) {
            shown if shown == text::one_line(&cause) => error,
            shown => anyhow!("{shown}: the key takes the path of a file, not the secret itself"),
        }
    })?;
    redact::remember(match line.contains("://") {
        true => Secrets::in_push_url(&line),
        false => Secrets::of([line.as_str()]),
    });
    Ok(line)
}

fn read_line(path: &Path) -> anyhow::Result<String> {
    let shown = path.display();
    let bytes = files::read(path, MIB)?.with_context(|| format!("{shown} is missing"))?;
    match text::decode(&bytes).trim() {
        "" => bail!("{shown} is empty"),
        line if line.contains(char::is_control) => bail!("{shown} must hold one line of UTF-8"),
        line => Ok(line.to_owned()),
    }
}
