//! The text that a log gained just before it was rotated and gzipped at once, as by logrotate's
//! `compress` without `delaycompress`.

use std::io::{self, BufRead, BufReader, Read, Seek};

use flate2::read::MultiGzDecoder;

use crate::probe::log::filter::{Filter, Tally};
use crate::probe::log::lines::{self, PIECE, Unfinished};
use crate::probe::log::rotation::{Mark, Opened};

/// Tallies what `file` has after one of the `marks`. A file that has the text of none is not read,
/// since its lines may be old. At most `limit` bytes are unpacked before a mark, and as many after it.
pub fn scan(
    file: &Opened,
    marks: &[Mark],
    opened: &[Opened],
    limit: u64,
    filter: &Filter,
    tally: &mut Tally,
) -> io::Result<()> {
    // Every file starts with the text of an empty log, so that mark is tried last.
    let of_text = marks.iter().filter(|mark| (1..=limit).contains(&mark.offset));
    let of_empty_log = marks.iter().filter(|mark| mark.offset == 0 && mark.was_live);
    for mark in of_text.chain(of_empty_log) {
        (&file.file).rewind()?;
        let mut text = BufReader::with_capacity(PIECE, MultiGzDecoder::new(&file.file));
        if !mark.pass_in(&mut text).unwrap_or(false) {
            continue;
        }
        // Until the original is deleted, its lines are read there.
        if mark.offset == 0 || !opened.iter().any(|other| other.has_text_of(mark)) {
            lines::scan(text.by_ref().take(limit), Unfinished::Judge, filter, tally)?;
            tally.has_skipped |= !text.fill_buf()?.is_empty();
        }
        break;
    }
    Ok(())
}
