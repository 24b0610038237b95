//! From lines to entries, and the cursor with which a later reading goes on.

use std::io;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use crewdeck_model::Time;
use crewdeck_model::agent::MARK;
use crewdeck_model::history::{Agent, Entry, Kind, Place, Tool};
use crewdeck_model::id::DigestId;
use crewdeck_model::limits::{MESSAGE_CHARS, MESSAGE_ID_CHARS, TOOL_CHARS};
use crewdeck_model::text::{abridged, counted, one_line};
use crewdeck_model::watch::digest::is_digest;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::TranscriptFormat;
use super::chain::Chain;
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

/// Stored as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub offset: u64,
    lines: u64,
    /// Whose transcript it is. Where the caller does not know, the first line that an agent owns decides.
    pub agent: Option<Agent>,
    /// The length and the checksum of the bytes before the offset, which tell a file that was rewritten.
    tail: (usize, String),
    pub(crate) chain: Chain,
    /// What the last compaction boundary kept, until its summary comes.
    pub(crate) kept: Vec<Range<Place>>,
    pub damage: Damage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Damage {
    pub lines: u64,
    /// The number of the first.
    pub first: u64,
}

impl Damage {
    pub fn report(self) -> Option<String> {
        let verb = if self.lines == 1 { "was" } else { "were" };
        let lines = counted(self.lines, "damaged line");
        (self.lines > 0).then(|| format!("{lines} {verb} skipped, starting at line {}", self.first))
    }
}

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

/// Where an entry comes from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub id: Lazy<'a>,
    pub timestamp: Lazy<'a>,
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
    let mut reader = Reader { cursor, ..Reader::default() };
    reader.cursor.chain.is_partial = start > 0;
    match reader.batch(lines, start..limit, tail.clone())? {
        Some(batch) => Ok(Some(batch)),
        None => Reader::default().batch(Lines::open(path, 0)?, start..limit, tail),
    }
}

fn formats() -> impl Iterator<Item = &'static TranscriptFormat> {
    Agent::ALL.iter().map(|agent| cli(*agent).transcript_format())
}

fn checksum(bytes: &[u8]) -> String {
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
        let starts =
            formats().filter_map(|format| memchr::memmem::rfind(line, format.record_opening.as_bytes()));
        if let Some(start) = starts.max() {
            self.parse(&line[start..]);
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

    pub(crate) fn say(&mut self, kind: Kind, source: Source<'_>, text: &str) {
        let text = text.trim();
        let is_said = !(text.is_empty() || kind == Kind::User && is_digest(text));
        if is_said || kind == Kind::Compaction {
            self.add(kind, source, abridged(text, MESSAGE_CHARS).into_owned(), None);
        }
    }

    /// `describe` gives the text and the tool, if they are wanted.
    pub(crate) fn use_tool(
        &mut self,
        kind: Kind,
        source: Source<'_>,
        describe: impl FnOnce() -> (String, Tool),
    ) {
        if self.skips_tools {
            self.mark_rewind(kind, source);
            self.cursor.chain.add(kind);
        } else {
            let (text, tool) = describe();
            let name = tool.name.map(|name| one_line(&name, MESSAGE_ID_CHARS));
            let tool = Tool { call_id: one_line(&tool.call_id, MESSAGE_ID_CHARS), name, ..tool };
            self.add(kind, source, abridged(text.trim_end(), TOOL_CHARS).into_owned(), Some(tool));
        }
    }

    pub(crate) fn mark_rewind(&mut self, next: Kind, source: Source<'_>) {
        if self.cursor.chain.has_branched(next) {
            self.push(Kind::Rewind, source, String::new(), None);
        }
    }

    fn add(&mut self, kind: Kind, source: Source<'_>, text: String, tool: Option<Tool>) {
        self.mark_rewind(kind, source);
        self.push(kind, source, text, tool);
    }

    fn push(&mut self, kind: Kind, source: Source<'_>, text: String, tool: Option<Tool>) {
        let kept = if kind == Kind::Compaction { std::mem::take(&mut self.cursor.kept) } else { Vec::new() };
        let (place, parent) = self.cursor.chain.add(kind);
        let source_id = Some(source.id.word()).filter(|id| (1..=MESSAGE_ID_CHARS).contains(&id.len()));
        let at = chrono::DateTime::parse_from_rfc3339(source.timestamp.word()).ok().map(Time::from);
        self.entries.push(Entry {
            place,
            kind,
            parent,
            source_id: source_id.map(str::to_owned),
            text,
            tool,
            kept,
            at,
        });
    }
}

/// Keeps the newest value of a fact that nearly every record repeats.
pub(crate) fn note(fact: &mut Option<String>, value: Lazy<'_>) {
    if let Some(value) = value.text().filter(|value| fact.as_deref() != Some(value)) {
        *fact = Some(value.into_owned());
    }
}
