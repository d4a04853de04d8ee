//! How much of a disk, or of memory, should be left.

use std::fmt;

use bytesize::ByteSize;

use crate::base::verdict::Verdict;

const DOWN_UNDER_SHARE_OF_LIMIT: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Percent(f64),
    Bytes(u64),
}

impl Limit {
    pub fn read(item: &toml_edit::Item) -> Result<Self, String> {
        let text = item.as_str().unwrap_or_default().trim();
        let limit = match text.strip_suffix('%') {
            Some(number) => number
                .trim()
                .parse()
                .ok()
                .filter(|share| (0.0..=100.0).contains(share))
                .map(Self::Percent),
            None if text.ends_with(char::is_alphabetic) => {
                text.parse().ok().map(|size: ByteSize| Self::Bytes(size.0))
            }
            None => None,
        };
        limit.ok_or_else(|| "must be a share such as \"5%\" or a size such as \"10GB\"".to_owned())
    }

    pub fn verdict(self, left: u64, whole: u64) -> Verdict {
        let (have, want) = match self {
            Self::Percent(limit) => (percent(left, whole), limit),
            Self::Bytes(limit) => (left as f64, limit as f64),
        };
        if have >= want {
            Verdict::Ok
        } else if have >= want * DOWN_UNDER_SHARE_OF_LIMIT {
            Verdict::Degraded
        } else {
            Verdict::Down
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Percent(limit) => write!(f, "{limit}%"),
            Self::Bytes(limit) => f.write_str(&size(limit)),
        }
    }
}

pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}
