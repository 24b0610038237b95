//! Reading the agents' transcripts, as a stream, into [`Entry`](crewdeck_model::history::Entry)s.
//! The formats are internal to the agents; `docs/briefs.md` says what is relied on.

mod chain;
mod claude;
mod codex;
mod folders;
mod json;
mod lines;
mod outline;
mod probe;
mod reader;
mod record;
#[cfg(test)]
mod tests;
mod wrappers;

pub use self::folders::{Folders, SessionFile};
pub use self::outline::{Conversation, read_for_brief};
pub use self::probe::{Probe, moves, probe};
pub(crate) use self::reader::read_batch;
pub use self::reader::{Batch, Cursor, Damage, Facts};
