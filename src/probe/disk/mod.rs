//! Free space and inodes, as this user can have them, and whether the disk is there and writable.

mod all;
mod device;
mod facts;
mod judge;
mod one;
mod survey;
mod watch;
mod zfs;

use std::path::Path;

use self::all::AllDisks;
use self::one::OneDisk;
use super::common::limit::Limit;
use super::common::many;
use super::kind::{Kind, ReadProbe};
use crate::base::keys::{Key, Section, Takes, values};

pub const KIND: Kind = Kind { key: DISK, options: &[&[MIN_FREE, IGNORE]], read };

const DISK: Key = Key::new(
    "disk",
    Takes::PathOrAll,
    "Watch the disk that holds this path, or this device. '*' watches every local disk",
);
const MIN_FREE: Key =
    Key::new("min_free", Takes::Text("LIMIT"), "How much space must be free, such as 10% or 10GB")
        .by_default("5%");
const IGNORE: Key = many::ignore_key("Mount points that '*' leaves out, such as '/media/*'");

fn read(section: &mut Section<'_>, home: &Path) -> ReadProbe {
    let watched = section.require(&DISK, values::string)?;
    let min_free = section.take(&MIN_FREE, Limit::read)?.unwrap_or(judge::USUAL_LIMIT);
    let ignore = many::take_ignore(section, &IGNORE, watched.trim(), home)?;
    Ok(match watched.trim() {
        many::ALL => Box::new(AllDisks { min_free, ignore }),
        _ => Box::new(OneDisk { path: values::resolve(&watched, home), min_free }),
    })
}

#[cfg(test)]
mod tests;
