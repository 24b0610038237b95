//! Reading a transcript's lines, a batch at a time.

use std::io;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use crewdeck_model::agent::MARK;
use crewdeck_model::history::{Agent, Entry};
use crewdeck_model::id::DigestId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::TranscriptFormat;
use super::cursor::{Cursor, Damage};
use super::database::session_at;
use super::json::{Lazy, split_first_object};
use super::lines::{Line, Lines};
use super::record::Envelope;
use crate::cli;

/// A batch is one transaction, and other writers wait for it.
const BATCH_ENTRIES: usize = 1_000;
const BATCH_TEXT_BYTES: usize = 2 << 20;
const BATCH_FILE_BYTES: u64 = 32 << 20;
const TAIL_BYTES: usize = 512;
/// A batch ends only with a line, so this keeps one bounded.
const RECORDS_A_LINE: usize = 100;

/// What the lines that were read say of their session: the last word on each.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionFacts {
    /// What the agent calls the session.
    pub id: Option<String>,
    /// The session that it is a subagent of.
    pub parent: Option<String>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    /// The name that a person gave the session.
    pub name: Option<String>,
    /// The title that the agent made up for it.
    pub title: Option<String>,
    pub pr_urls: Vec<String>,
    /// It began with `/clear`.
    pub was_cleared: bool,
    /// The ids of the sessions that it goes on from, the nearest first, where those are known.
    pub continues: Vec<String>,
    /// The digests that it has received.
    pub digests: Vec<DigestId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Batch {
    pub entries: Vec<Entry>,
    pub facts: SessionFacts,
    pub cursor: Cursor,
    pub at_end: bool,
}

/// Collects entries and facts from the lines that it is given.
#[derive(Default)]
pub struct Reader {
    pub cursor: Cursor,
    pub facts: SessionFacts,
    /// These pile up until the caller takes them.
    pub entries: Vec<Entry>,
    /// Tool calls and results then only take up their places.
    pub skips_tools: bool,
}

/// The next entries after `cursor`. `None` when the file no longer has what was read before.
/// It takes no line that begins at or after `limit`.
pub fn read_batch(path: &Path, cursor: Cursor, limit: u64) -> io::Result<Option<Batch>> {
    let start = cursor.offset;
    let (tail_length, tail_checksum) = cursor.tail.clone();
    let mut lines = Lines::open(path, start.saturating_sub(tail_length as u64))?;
    let tail = lines.take(tail_length)?;
    if start > 0 && checksum(&tail) != tail_checksum {
        return Ok(None);
    }
    let from_the_start = Cursor { agent: cursor.agent, read_before: cursor.read_before, ..Cursor::default() };
    let mut reader = Reader { cursor, ..Reader::default() };
    reader.cursor.chain.is_partial = start > 0;
    let mut batch = reader.batch(lines, start..limit, tail.clone())?;
    if batch.is_none() {
        let reader = Reader { cursor: from_the_start, ..Reader::default() };
        batch = reader.batch(Lines::open(path, 0)?, start..limit, tail)?;
    }
    if let (Some(batch), Some((database, file, id))) = (&mut batch, session_at(path)) {
        batch.facts.title = database.title(file, id);
    }
    Ok(batch)
}

fn formats() -> impl Iterator<Item = &'static TranscriptFormat> {
    Agent::ALL.iter().map(|agent| cli(*agent).transcript_format())
}

pub(crate) fn checksum(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

impl Reader {
    /// Entries before the span are read only for their links. `None` when the chain needs those.
    fn batch(mut self, lines: Lines, span: Range<u64>, mut tail: Vec<u8>) -> io::Result<Option<Batch>> {
        let start = span.start;
        let mut text_bytes = 0;
        let at_end = lines.each(|line| {
            if self.cursor.offset >= span.end {
                return ControlFlow::Break(());
            }
            // A record may have been read before the rest of its line was written.
            let (old, new) = line.split_at(start);
            if let Some(old) = old {
                self.skips_tools = true;
                self.read(&old);
                self.entries.clear();
                self.skips_tools = false;
            }
            let known = self.entries.len();
            let Some(line) = new.filter(|line| self.read(line)) else { return ControlFlow::Continue(()) };
            self.note_digests(line.bytes.unwrap_or_default());
            match line.bytes {
                Some(bytes) => tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]),
                None => tail.clear(),
            }
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            text_bytes += self.entries[known..].iter().map(|entry| entry.text.len()).sum::<usize>();
            let is_full = self.entries.len() >= BATCH_ENTRIES
                || (start + 1..=line.end).contains(&self.cursor.read_before)
                || text_bytes >= BATCH_TEXT_BYTES
                || line.end - start >= BATCH_FILE_BYTES;
            if is_full || self.cursor.chain.needs_past {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        let Self { cursor, facts, entries, .. } = self;
        Ok((!cursor.chain.needs_past).then(|| Batch {
            entries,
            facts,
            cursor: Cursor { tail: (tail.len(), checksum(&tail)), chain: cursor.chain.shortened(), ..cursor },
            at_end,
        }))
    }

    /// Each route puts a digest into another kind of record, so any will do, but one that only says it is queued.
    fn note_digests(&mut self, line: &[u8]) {
        for start in memchr::memmem::find_iter(line, MARK) {
            let id = line[start + MARK.len()..].iter().take(40).take_while(|byte| **byte != b']');
            let id = DigestId::from(String::from_iter(id.map(|byte| char::from(*byte))));
            let is_queued = || {
                serde_json::from_slice(line).is_ok_and(|record: Envelope<'_>| {
                    formats().any(|format| format.queued_kinds.contains(&record.kind.word()))
                })
            };
            if self.facts.digests.len() < BATCH_ENTRIES && !self.facts.digests.contains(&id) {
                if is_queued() {
                    return;
                }
                self.facts.digests.push(id);
            }
        }
    }

    /// Returns false for a half-written last line, which waits.
    pub(crate) fn read(&mut self, line: &Line<'_>) -> bool {
        let is_sound = line.trimmed().is_some_and(|bytes| bytes.is_empty() || self.parse_any(bytes));
        if !is_sound && !line.is_whole {
            return false;
        }
        let Cursor { offset, lines, .. } = &mut self.cursor;
        (*offset, *lines) = (line.end, *lines + u64::from(line.is_whole));
        if !is_sound && !line.trimmed().is_some_and(|bytes| self.salvage(bytes)) {
            let Cursor { lines, damage, .. } = &mut self.cursor;
            *damage = Damage {
                lines: damage.lines + 1,
                first: if damage.lines == 0 { *lines } else { damage.first },
            };
        }
        true
    }

    /// Returns whether the line is a well-formed record.
    fn parse(&mut self, line: &[u8]) -> bool {
        if !line.starts_with(b"{") {
            return false;
        }
        if let Some(agent) = self.cursor.agent {
            return cli(agent).read_record(line, self).is_ok();
        }
        let mut is_well_formed = true;
        for agent in Agent::ALL {
            match cli(*agent).read_record(line, self) {
                Ok(true) => {
                    self.cursor.agent = Some(*agent);
                    return true;
                }
                Ok(false) => {}
                Err(_) => is_well_formed = false,
            }
        }
        is_well_formed
    }

    /// An agent that died before a line's end writes its next record onto that line. Returns true when nothing is lost.
    fn salvage(&mut self, mut line: &[u8]) -> bool {
        let mut is_all_read = true;
        for _ in 0..RECORDS_A_LINE {
            let Some((record, rest)) = split_first_object(line) else { break };
            is_all_read &= self.parse_any(record);
            line = rest;
        }
        let known = self.cursor.agent;
        for agent in Agent::ALL.iter().filter(|agent| known.is_none_or(|known| known == **agent)) {
            let opening = cli(*agent).transcript_format().record_opening;
            if memchr::memmem::rfind(line, opening.as_bytes()).is_some_and(|start| self.parse(&line[start..]))
            {
                break;
            }
        }
        is_all_read && line.is_empty()
    }

    /// A stray byte spoils only its character, and a record of an unknown kind may have any shape.
    fn parse_any(&mut self, line: &[u8]) -> bool {
        if self.parse(line) {
            return true;
        }
        let line = &*String::from_utf8_lossy(line);
        let is_unknown = |envelope: Envelope<'_>| {
            !formats().any(|format| format.strict_kinds.contains(&envelope.kind.word()))
        };
        self.parse(line.as_bytes())
            || line.starts_with('{') && serde_json::from_str(line).is_ok_and(is_unknown)
    }
}

/// Keeps the newest value of a fact that nearly every record repeats.
pub(crate) fn note(fact: &mut Option<String>, value: Lazy<'_>) {
    if let Some(value) = value.text().filter(|value| fact.as_deref() != Some(value)) {
        *fact = Some(value.into_owned());
    }
}
