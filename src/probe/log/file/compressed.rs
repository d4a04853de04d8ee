//! The text of a rotated file that was compressed at once, as by logrotate's `compress` without
//! `delaycompress`.

use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::time::Instant;

use flate2::read::MultiGzDecoder;

use crate::probe::log::rotation::Opened;
use crate::sys::command::Piped;

const GZIP: &[u8] = b"\x1f\x8b";
/// The first bytes of a format, and the program that unpacks it. A host that packs with one has it.
const PROGRAMS: [(&[u8], &str); 3] =
    [(b"\xfd7zXZ", "xz"), (b"\x28\xb5\x2f\xfd", "zstd"), (b"BZh", "bzip2")];

/// A program's output. At its end, a read fails if the program did.
struct Output(Option<Piped>);

/// The text from its start. The format is told by the first bytes, since logrotate may name any
/// format `.gz`. A program is stopped at `until`.
pub fn unpack(packed: &Opened, until: Instant) -> io::Result<Box<dyn Read + '_>> {
    let mut start = [0; 8];
    packed.file.read_exact_at(&mut start, 0)?;
    if start.starts_with(GZIP) {
        (&packed.file).rewind()?;
        return Ok(Box::new(MultiGzDecoder::new(&packed.file)));
    }
    let Some((_, program)) = PROGRAMS.iter().find(|(magic, _)| start.starts_with(magic)) else {
        return Err(io::Error::other("it was not compressed by gzip, xz, zstd or bzip2"));
    };
    match Piped::start(Command::new(program).args(["-dc", "--"]).arg(&packed.path), until) {
        Ok(output) => Ok(Box::new(Output(Some(output)))),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(io::Error::other(format!("{program} is not installed")))
        }
        Err(error) => Err(io::Error::other(format!("{program} could not start: {error}"))),
    }
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(output) = &mut self.0 else { return Ok(0) };
        let length = output.read(buffer)?;
        if length == 0
            && !buffer.is_empty()
            && let Some(ended) = self.0.take()
        {
            ended.finish()?;
        }
        Ok(length)
    }
}
