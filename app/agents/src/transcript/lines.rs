//! A transcript's lines, from any offset, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::Path;

use crewdeck_model::limits::TRANSCRIPT_LINE_BYTES;
use crewdeck_model::text::without_bom;

use super::database::session_at;

const END_BYTES: u64 = 256 << 10;

pub struct Lines {
    source: BufReader<Box<dyn Read>>,
    offset: u64,
}

pub struct Line<'a> {
    /// With its line break, if it has one yet. `None` when it is longer than the limit.
    pub bytes: Option<&'a [u8]>,
    pub is_whole: bool,
    /// The offset after it.
    pub end: u64,
}

impl Line<'_> {
    /// Its parts before and after this offset in the file. One that is too long counts as wholly before or after.
    pub fn split_at(self, offset: u64) -> (Option<Self>, Option<Self>) {
        let Some(after) = self.end.checked_sub(offset).filter(|after| *after > 0) else {
            return (Some(self), None);
        };
        match self.bytes.filter(|bytes| bytes.len() as u64 > after) {
            Some(bytes) => {
                let (old, new) = bytes.split_at(bytes.len() - after as usize);
                (
                    Some(Self { bytes: Some(old), is_whole: false, end: offset }),
                    Some(Self { bytes: Some(new), ..self }),
                )
            }
            None => (None, Some(self)),
        }
    }

    pub fn trimmed(&self) -> Option<&[u8]> {
        self.bytes.map(|bytes| without_bom(bytes).trim_ascii())
    }
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "zst")
}

impl Lines {
    /// Offsets in a compressed file or a database count the bytes that come out of it.
    pub fn open(path: &Path, offset: u64) -> io::Result<Self> {
        let mut stream: Box<dyn Read> = if let Some((database, file, id)) = session_at(path) {
            database.lines(file, id, false)?
        } else if is_compressed(path) {
            let packed = BufReader::new(File::open(path)?);
            Box::new(ruzstd::decoding::StreamingDecoder::new(packed).map_err(io::Error::other)?)
        } else {
            let mut file = File::open(path)?;
            // A pipe cannot seek at all.
            if offset > 0 {
                file.seek(SeekFrom::Start(offset))?;
            }
            return Ok(Self::new(Box::new(file), offset));
        };
        io::copy(&mut stream.by_ref().take(offset), &mut io::sink())?;
        Ok(Self::new(stream, offset))
    }

    /// Returns the last lines, of which the first may be cut. A compressed file gives none.
    pub fn open_near_end(path: &Path) -> io::Result<Self> {
        match session_at(path) {
            Some((database, file, id)) => Ok(Self::new(database.lines(file, id, true)?, 0)),
            None if is_compressed(path) => Ok(Self::new(Box::new(io::empty()), 0)),
            None => Self::open(path, path.metadata()?.len().saturating_sub(END_BYTES)),
        }
    }

    fn new(source: Box<dyn Read>, offset: u64) -> Self {
        Self { source: BufReader::with_capacity(128 << 10, source), offset }
    }

    /// The next bytes; fewer at the end of the file.
    pub fn take(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.offset += self.source.by_ref().take(count as u64).read_to_end(&mut bytes)? as u64;
        Ok(bytes)
    }

    /// Returns true when it reached the end of the file.
    pub fn each(mut self, mut visit: impl FnMut(Line<'_>) -> ControlFlow<()>) -> io::Result<bool> {
        // A line that the buffer does not hold in one piece.
        let mut begun = Vec::new();
        let mut too_long = false;
        loop {
            let buffer = self.source.fill_buf()?;
            let line_break = memchr::memchr(b'\n', buffer);
            let piece = line_break.map_or(buffer, |at| &buffer[..=at]);
            let length = piece.len();
            let at_end = buffer.is_empty();
            self.offset += length as u64;
            too_long |= begun.len() + length > TRANSCRIPT_LINE_BYTES;
            if !too_long && (line_break.is_none() || !begun.is_empty()) {
                begun.extend_from_slice(piece);
            }
            if line_break.is_some() || at_end && !begun.is_empty() {
                let bytes = (!too_long).then_some(if begun.is_empty() { piece } else { &begun });
                if visit(Line { bytes, is_whole: !at_end, end: self.offset }).is_break() {
                    return Ok(false);
                }
                begun.clear();
                too_long = false;
            }
            if at_end {
                return Ok(true);
            }
            self.source.consume(length);
        }
    }
}
