//! The files that make up a config: `config.toml`, and then `config.d/*.toml` by name.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use toml_edit::TomlError;

use crate::sys::files::{self, MIB};
use crate::sys::user_id;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// One file of a config.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    pub path: PathBuf,
    /// With LF line ends and no byte-order mark. The TOML parser would leave each CR in a string
    /// of several lines, and a shell would take it for part of a word.
    pub text: String,
    /// The file has no bytes now, and this is what it had in the last good copy.
    pub was_emptied: bool,
    has_crlf: bool,
    has_byte_order_mark: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texts {
    /// `config.toml`. Its text is empty if the file is missing.
    pub main: Text,
    pub main_exists: bool,
    pub drop_ins: Vec<Text>,
}

impl Text {
    pub fn new(path: PathBuf, saved: &str) -> Self {
        let unmarked = saved.strip_prefix(BYTE_ORDER_MARK);
        Self {
            path,
            text: unmarked.unwrap_or(saved).replace("\r\n", "\n"),
            was_emptied: false,
            has_crlf: 2 * saved.matches("\r\n").count() > saved.matches('\n').count(),
            has_byte_order_mark: unmarked.is_some(),
        }
    }

    /// The text with the file's own line ends and byte-order mark.
    pub fn to_saved(&self) -> String {
        let mark = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        mark.to_owned() + &self.text.replace('\n', if self.has_crlf { "\r\n" } else { "\n" })
    }

    /// The `FILE:LINE` of a byte of the text.
    pub(super) fn locate(&self, byte: usize) -> String {
        let before = self.text.bytes().take(byte);
        format!("{}:{}", self.path.display(), 1 + before.filter(|&byte| byte == b'\n').count())
    }

    /// The place and the cause. The error's own display quotes the line, which may hold a secret.
    pub(super) fn explain(&self, error: &TomlError) -> (usize, String) {
        let at = error.span().map_or(0, |span| span.start);
        let line_start =
            self.text.bytes().take(at).rposition(|byte| byte == b'\n').map_or(0, |it| it + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        // Web pages and word processors put these in, and they look like the plain ones.
        let lookalike = line.chars().find_map(|c| match c {
            '‘'..='‟' => Some(format!("a curly quote ({c}): type a straight one")),
            _ if c.is_whitespace() && !c.is_ascii() => Some(format!(
                "a no-break or other special space (U+{:04X}): type a plain one",
                c as u32
            )),
            _ => None,
        });
        let cause = lookalike.map_or(error.message().to_owned(), |it| format!("the line has {it}"));
        (at, format!("not valid TOML: {cause}"))
    }

    /// False for a file of nothing but comments and blank lines.
    pub fn has_keys(&self) -> bool {
        let mut lines = self.text.lines().map(str::trim);
        lines.any(|line| !line.is_empty() && !line.starts_with('#'))
    }
}

impl Texts {
    pub fn of_one_file(path: PathBuf, text: String) -> Self {
        Self { main: Text::new(path, &text), main_exists: true, drop_ins: Vec::new() }
    }

    /// A drop-in that cannot be read is an error: to pass over it would drop its checks.
    pub fn read(path: PathBuf) -> anyhow::Result<Self> {
        let (text, folder) = (read_text(&path)?, drop_in_folder(&path));
        let mut texts = Self {
            main_exists: text.is_some(),
            ..Self::of_one_file(path, text.unwrap_or_default())
        };
        for path in list_drop_ins(&folder)? {
            let text = read_text(&path)?.with_context(|| absence_of(&path))?;
            texts.drop_ins.push(Text::new(path, &text));
            texts.ensure_within_limit()?;
        }
        Ok(texts)
    }

    pub fn is_absent(&self) -> bool {
        !self.main_exists && self.drop_ins.is_empty()
    }

    /// In the order in which they are merged.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Text> {
        std::iter::once(&self.main).chain(&self.drop_ins)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Text> {
        std::iter::once(&mut self.main).chain(&mut self.drop_ins)
    }

    pub fn ensure_within_limit(&self) -> anyhow::Result<()> {
        let mut size = 0;
        for Text { path, text, .. } in self.iter() {
            size += text.len() as u64;
            ensure!(size <= MIB, "with {} the config is larger than 1 MiB", path.display());
        }
        Ok(())
    }

    /// Each file with the number of its first byte, counting through all of them.
    pub(super) fn with_offsets(&self) -> impl Iterator<Item = (usize, &Text)> {
        self.iter().scan(0, |next, file| {
            let offset = *next;
            // An error can lie just past the end of a file.
            *next += file.text.len() + 1;
            Some((offset, file))
        })
    }

    /// The `FILE:LINE` of a byte, numbered as by [`Self::with_offsets`].
    pub(super) fn locate(&self, byte: usize) -> String {
        let begun = self.with_offsets().take_while(|&(offset, _)| offset <= byte);
        let (offset, file) = begun.last().unwrap_or((0, &self.main));
        file.locate(byte - offset)
    }
}

pub fn drop_in_folder(main: &Path) -> PathBuf {
    main.with_file_name("config.d")
}

pub(super) fn absence_of(path: &Path) -> String {
    if !path.is_symlink() {
        return format!("{} does not exist", path.display());
    }
    let target = files::follow_links(path);
    format!("{} is a link to {}, which does not exist", path.display(), target.display())
}

fn list_drop_ins(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let Some(found) = files::if_present(fs_err::symlink_metadata(folder))? else {
        return Ok(Vec::new());
    };
    // Beside a config in /tmp, anyone could have us run their commands.
    let is_in_public =
        || files::mode_of(files::folder_of(folder)).is_some_and(|mode| mode & 2 != 0);
    if ![0, user_id()].contains(&found.uid()) && is_in_public() {
        bail!("{} is another user's, in a folder that anyone can write to", folder.display());
    }
    ensure!(folder.try_exists().unwrap_or(true), absence_of(folder));
    let mut paths = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        paths.extend(Some(entry?.path()).filter(|path| is_drop_in(path)));
    }
    paths.sort();
    Ok(paths)
}

/// Leaves out editors' backup and lock files, such as `host.toml~` and `.#host.toml`.
fn is_drop_in(path: &Path) -> bool {
    let name = files::name_of(path).to_lowercase();
    name.ends_with(".toml") && !name.starts_with(['.', '#'])
}

fn read_text(path: &Path) -> anyhow::Result<Option<String>> {
    let Some(bytes) = files::read(path, MIB)? else { return Ok(None) };
    String::from_utf8(bytes).map(Some).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        anyhow!("{}:{line}: not UTF-8, which TOML requires: save the file as UTF-8", path.display())
    })
}
