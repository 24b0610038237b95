//! Reading the agents' transcripts, as a stream, into [`Entry`](crewdeck_model::history::Entry)s. Each
//! agent's folder has the shapes of its own records; `docs/briefs.md` says what is relied on.

mod chain;
mod cursor;
mod database;
pub(crate) mod entries;
pub(crate) mod json;
pub(crate) mod lines;
mod outline;
mod probe;
pub(crate) mod reader;
pub(crate) mod record;
#[cfg(test)]
mod tests;

pub use self::cursor::{Cursor, Damage};
pub use self::database::{SessionDatabase, StoredSession};
pub use self::outline::{Conversation, read_for_brief};
pub use self::probe::{Gist, Probe, gist, moves, probe};
pub use self::reader::{Batch, Reader, SessionFacts, read_batch};

/// Where an agent keeps its transcripts, and what the shared reader must know of their records.
pub struct TranscriptFormat {
    /// The folders that hold them, within the agent's own.
    pub folders: &'static [&'static str],
    /// How far below those a transcript can lie.
    pub depth: usize,
    /// How each file's name begins, if that tells the agent.
    pub file_prefix: Option<&'static str>,
    /// How a record begins. This finds one that was written onto a broken line.
    pub record_opening: &'static str,
    /// The kinds of record that count as damaged when they have an unexpected shape.
    pub strict_kinds: &'static [&'static str],
    /// The kinds of record that only say that a message is queued, and not that it has arrived.
    pub queued_kinds: &'static [&'static str],
    /// A line that has none of these phrases changes no session's activity, and need not be parsed to tell.
    pub activity_phrases: &'static [&'static str],
}
