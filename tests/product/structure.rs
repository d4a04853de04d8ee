//! The order of the folders in docs/contributing.md is the order of the imports.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

/// The files of `cli/` that one of them imports from. A `mod.rs` imports the files beside it.
fn imports_within_cli(file: &Path) -> BTreeSet<PathBuf> {
    let text = fs::read_to_string(file).unwrap();
    let code = text.split("#[cfg(test)]").next().unwrap();
    let module = if file.ends_with("mod.rs") { file.parent().unwrap() } else { file };
    let starts = [
        ("super::", module.parent().unwrap().to_owned()),
        ("crate::cli::", in_repository("src/cli")),
        ("mod ", module.to_owned()),
    ];
    let mut imported = BTreeSet::new();
    for (prefix, folder) in starts {
        for rest in code.split(prefix).skip(1) {
            let paths: Vec<_> = match rest.strip_prefix('{') {
                Some(list) => list.split('}').next().unwrap().split(',').map(str::trim).collect(),
                None => rest.split([';', '(', ' ']).take(1).collect(),
            };
            imported.extend(paths.into_iter().map(|path| file_of(&folder, path)));
        }
    }
    imported.retain(|other| other.exists() && other != file);
    imported
}

/// The file that holds a path such as `job::flags::JobCall`, starting from a module's folder.
fn file_of(folder: &Path, path: &str) -> PathBuf {
    let (first, rest) = path.split_once("::").unwrap_or((path, "-"));
    match folder.join(first) {
        inner if inner.is_dir() => file_of(&inner, rest),
        inner if inner.with_extension("rs").exists() => inner.with_extension("rs"),
        _ => folder.join("mod.rs"),
    }
}

#[test]
fn no_files_of_the_command_line_import_each_other_in_a_circle() {
    let files = sources(&in_repository("src/cli")).into_iter();
    let mut left: BTreeMap<_, _> = files.map(|it| (it.clone(), imports_within_cli(&it))).collect();
    assert!(left[&in_repository("src/cli/arguments.rs")].iter().any(|it| it.ends_with("flags.rs")));
    // Take away each file that imports none of those that are left. A circle cannot be taken away.
    while let Some((file, _)) =
        left.iter().find(|(_, it)| !it.iter().any(|it| left.contains_key(it)))
    {
        left.remove(&file.clone());
    }
    assert!(left.is_empty(), "these are in a circle, or import one: {:#?}", left.keys());
}

/// A secret that is cut first is no longer recognised. `redact::quote` hides it and then cuts.
#[test]
fn no_probe_cuts_text_by_itself() {
    for file in sources(&in_repository("src/probe")) {
        let code = fs::read_to_string(&file).unwrap();
        let cuts = code.contains("text::cut") || code.contains("text::shorten");
        assert!(!cuts, "{} should call redact::quote", file.display());
    }
}
