//! Adds, changes and removes one named table of a TOML document, such as `[checks.NAME]`.
//!
//! `toml_edit` stores the comment lines above an entry as that entry's prefix, and drops them with
//! it. They may be about anything, such as the whole file, so they are passed to the next entry.

use anyhow::Context;
use toml_edit::{Decor, DocumentMut, Item, Key, RawString, Table, TableLike, Value};

use crate::base::keys::is_spelling_of;

/// The keys that lead from the top of the document to a header or a value.
type KeyPath = Vec<String>;

pub fn names(document: &DocumentMut, group: &str) -> Vec<String> {
    let group = document.get(&spelling(document, group)).and_then(Item::as_table_like);
    group.into_iter().flat_map(|group| group.iter()).map(|(name, _)| name.to_owned()).collect()
}

/// A table with a header is replaced where it stands. Any other goes to the end of the file.
pub fn put(
    document: &mut DocumentMut,
    group: &str,
    name: &str,
    mut keys: Table,
) -> anyhow::Result<()> {
    let path = [spelling(document, group), name.to_owned()];
    let old = document.get(&path[0]).and_then(|group| group.get(name)?.as_table());
    if old.is_some_and(has_header) {
        pass_on_comments(document, |entry| entry.starts_with(&path) && entry != path);
        let old = document[&path[0]][name].as_table_mut().expect("it has a header");
        keys.set_position(old.position());
        *keys.decor_mut() = old.decor().clone();
        *old = keys;
        return Ok(());
    }
    remove(document, group, name);
    if let Some(inline) = document.get_mut(&path[0]).and_then(Item::as_inline_table_mut) {
        // TOML allows no header for a part of an inline table.
        let (mut key, end) = (Key::new(name), text_of(Some(inline.trailing())));
        if end.contains('\n') {
            key.leaf_decor_mut().set_prefix(format!("{end}  "));
            inline.set_trailing("\n");
        }
        inline.insert_formatted(&key, Value::from(keys.into_inline_table()).decorated(" ", ""));
        return Ok(());
    }
    let mut above = text_of(Some(document.trailing())).trim_end_matches([' ', '\t']).to_owned();
    if !above.is_empty() && !above.ends_with('\n') {
        above.push('\n');
    }
    if !above.is_empty() || !entries(document).is_empty() {
        above.push('\n');
    }
    document.set_trailing("");
    keys.decor_mut().set_prefix(above);
    keys.set_position(Some(isize::MAX));
    let tables = document.entry(&path[0]).or_insert_with(headerless_table).as_table_mut();
    tables.with_context(|| format!("`{group}` must be a table"))?.insert(name, Item::Table(keys));
    Ok(())
}

/// Removes the table with all that is nested in it, and returns that as TOML.
pub fn remove(document: &mut DocumentMut, group: &str, name: &str) -> Option<String> {
    let path = [spelling(document, group), name.to_owned()];
    document.get(&path[0])?.get(name)?;
    pass_on_comments(document, |entry| entry.starts_with(&path));
    let item = document[&path[0]].as_table_like_mut()?.remove(name)?;
    let mut removed = DocumentMut::new();
    removed.entry(&path[0]).or_insert_with(headerless_table)[name] = item;
    Some(removed.to_string())
}

/// The keys of a table, each with its value on one line and with no comment.
pub fn keys(document: &DocumentMut, group: &str, name: &str) -> Vec<(String, Value)> {
    let table = document.get(&spelling(document, group)).and_then(|group| group.get(name));
    let mut keys = Vec::new();
    for (key, item) in table.and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter) {
        if let Ok(value) = item.clone().into_value() {
            keys.push((key.to_owned(), value.decorated(" ", "")));
        }
    }
    keys
}

/// Gives one key of a table a value. A key that is there keeps its place and its comments.
pub fn set_key(
    document: &mut DocumentMut,
    group: &str,
    name: &str,
    key: &str,
    mut value: Value,
) -> anyhow::Result<()> {
    let written = written_key(document, group, name, key);
    let group = spelling(document, group);
    let table = document[&group][name].as_table_like_mut();
    let table = table.with_context(|| format!("`{group}.{name}` must be a table"))?;
    let Some(old) = written.and_then(|written| table.get_mut(&written)) else {
        table.insert(key, value.into());
        if let Some(inline) = document[&group][name].as_inline_table_mut()
            && !inline.to_string().contains('\n')
        {
            // The space before its closing brace would now stand before a comma.
            inline.fmt();
        }
        return Ok(());
    };
    if let Some(old) = old.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *old = value.into();
    Ok(())
}

pub fn unset_key(document: &mut DocumentMut, group: &str, name: &str, key: &str) {
    let Some(written) = written_key(document, group, name, key) else { return };
    let path = [spelling(document, group), name.to_owned(), written];
    pass_on_comments(document, |entry| entry.starts_with(&path));
    if let Some(table) = document[&path[0]][name].as_table_like_mut() {
        table.remove(&path[2]);
    }
}

/// A key of a table as this file spells it, if it has that key.
pub fn written_key(document: &DocumentMut, group: &str, name: &str, key: &str) -> Option<String> {
    let mut written = keys(document, group, name).into_iter().map(|(written, _)| written);
    written.find(|written| is_spelling_of(key, written))
}

/// The group's key, in the letter case that this file uses.
fn spelling(document: &DocumentMut, group: &str) -> String {
    let mut keys = document.iter().map(|(key, _)| key);
    keys.find(|key| key.eq_ignore_ascii_case(group)).unwrap_or(group).to_owned()
}

fn headerless_table() -> Item {
    let mut table = Table::new();
    table.set_implicit(true);
    Item::Table(table)
}

fn has_header(table: &Table) -> bool {
    !table.is_implicit() && !table.is_dotted()
}

/// Moves the comments above each entry that `is_leaving` to the next entry that stays.
fn pass_on_comments(document: &mut DocumentMut, is_leaving: impl Fn(&[String]) -> bool) {
    let paths = entries(document);
    let is_first_leaving = paths.first().is_some_and(|path| is_leaving(path));
    if let Some(comments) = pass_along(document, &paths, &is_leaving) {
        let end = join(&comments, text_of(Some(document.trailing())));
        let end = end.trim_end();
        document.set_trailing(if end.is_empty() { String::new() } else { format!("{end}\n") });
    }
    let first_staying = paths.iter().find(|path| !is_leaving(path)).filter(|_| is_first_leaving);
    if let Some(path) = first_staying {
        edit_prefix(document, path, |prefix| prefix.trim_start_matches('\n').to_owned());
    }

    // A group that is written as an inline table can have comments between its braces.
    let inline_groups = paths.iter().filter(|path| path.len() == 1);
    for group in inline_groups {
        let Some(table) = document[&group[0]].as_inline_table() else { continue };
        let paths = values(table, group);
        if let Some(comments) = pass_along(document, &paths, &is_leaving)
            && let Some(table) = document[&group[0]].as_inline_table_mut()
        {
            table.set_trailing(join(&comments, text_of(Some(table.trailing()))));
        }
    }
}

/// Returns the comments that are left over, if the last entry is leaving.
fn pass_along(
    document: &mut DocumentMut,
    paths: &[KeyPath],
    is_leaving: impl Fn(&[String]) -> bool,
) -> Option<String> {
    let mut carried: Option<String> = None;
    for path in paths {
        if is_leaving(path) {
            edit_prefix(document, path, |prefix| {
                let lines = prefix.trim_end_matches([' ', '\t']);
                carried = Some(join(carried.as_deref().unwrap_or_default(), lines));
                String::new()
            });
        } else if let Some(comments) = carried.take() {
            edit_prefix(document, path, |prefix| join(&comments, prefix));
        }
    }
    carried
}

/// Joins two runs of lines without doubling a blank line.
fn join(above: &str, below: &str) -> String {
    let ends_blank = above.lines().next_back().is_some_and(|line| line.trim().is_empty());
    above.to_owned() + below.strip_prefix('\n').filter(|_| ends_blank).unwrap_or(below)
}

/// Every header and value, in the order in which the document is written.
fn entries(document: &DocumentMut) -> Vec<KeyPath> {
    fn collect<'a>(table: &'a Table, path: &[String], found: &mut Vec<(KeyPath, &'a Table)>) {
        for (key, item) in table {
            let Some(inner) = item.as_table() else { continue };
            let path = [path, &[key.to_owned()]].concat();
            collect(inner, &path, found);
            found.extend(has_header(inner).then_some((path, inner)));
        }
    }
    let mut tables = Vec::new();
    collect(document, &[], &mut tables);
    tables.sort_by_key(|(_, table)| table.position());
    let mut entries = values(document.as_table(), &[]);
    for (path, table) in tables {
        entries.push(path.clone());
        entries.extend(values(table, &path));
    }
    entries
}

fn values(table: &dyn TableLike, path: &[String]) -> Vec<KeyPath> {
    let paths = table.get_values().into_iter().map(|(keys, _)| {
        path.iter().cloned().chain(keys.iter().map(|key| key.get().to_owned())).collect()
    });
    paths.collect()
}

/// Rewrites the comments and white space before a header or a key.
fn edit_prefix(document: &mut DocumentMut, path: &[String], edit: impl FnOnce(&str) -> String) {
    let apply = |decor: &mut Decor| decor.set_prefix(edit(text_of(decor.prefix())));
    let Some((last, parents)) = path.split_last() else { return };
    let parent = parents.iter().fold(document.as_item_mut(), |item, key| &mut item[key]);
    match parent.as_table_like_mut().and_then(|parent| parent.get_key_value_mut(last)) {
        Some((_, Item::Table(table))) => apply(table.decor_mut()),
        Some((mut key, _)) => apply(key.leaf_decor_mut()),
        None => {}
    }
}

fn text_of(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}
