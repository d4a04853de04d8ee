//! Tells a config that has vanished or been emptied from one that was edited, or never there.

use std::collections::BTreeSet;

use anyhow::bail;
use toml_edit::{Document, TableLike};

use super::last_good;
use super::texts::{Text, Texts, absence_of};
use crate::environment::Environment;
use crate::state::folder::Folder;

/// Fails if the main file is gone or empty, and took something with it.
pub fn ensure_none(texts: &Texts, env: &Environment, folder: &Folder) -> anyhow::Result<()> {
    if texts.main.has_keys() {
        return Ok(());
    }
    let doubt = match last_good::read(env, folder) {
        Ok(Some(before)) if has_lost_keys(&before, texts) => String::new(),
        Ok(_) => return Ok(()),
        Err(error) => format!(" Its last good copy cannot be read: {error:#}."),
    };
    let path = &texts.main.path;
    let what =
        if texts.main_exists { format!("{} is empty", path.display()) } else { absence_of(path) };
    let is_named = env.variable(Environment::CONFIG).is_some();
    let unname = if is_named { " stop naming it by flag or variable, and" } else { "" };
    let leftovers = last_good::places(env, folder).into_iter().chain([path.clone()]);
    let leftovers = leftovers.filter(|file| file.symlink_metadata().is_ok());
    let words: Vec<String> = leftovers.map(|file| file.display().to_string()).collect();
    bail!(
        "{what}, though a config has loaded before.{doubt} Put it back, or to do without it,\
         {unname} run: rm {}",
        shlex::try_join(words.iter().map(String::as_str))?
    )
}

/// To move keys into `config.d` loses nothing, and to delete a drop-in is an edit like any other.
fn has_lost_keys(before: &Texts, now: &Texts) -> bool {
    if !now.iter().any(Text::has_keys) {
        return before.iter().any(Text::has_keys);
    }
    let kept: Option<Vec<_>> = now.iter().map(keys_of).collect();
    // A drop-in that is not TOML is reported as that.
    let Some(kept) = kept else { return false };
    let wanted = keys_of(&before.main).unwrap_or_default();
    wanted.iter().any(|key| !kept.iter().any(|keys| keys.contains(key)))
}

/// The dotted path of each value.
fn keys_of(file: &Text) -> Option<BTreeSet<String>> {
    fn under(prefix: &str, table: &dyn TableLike) -> BTreeSet<String> {
        let paths = table.iter().flat_map(|(name, item)| {
            let path = format!("{prefix}.{name}");
            item.as_table_like().map_or_else(|| [path.clone()].into(), |inner| under(&path, inner))
        });
        paths.collect()
    }
    Some(under("", Document::parse(file.text.as_str()).ok()?.as_table()))
}
