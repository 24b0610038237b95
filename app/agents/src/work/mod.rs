//! What a session spent, ran and edited.
//!
//! This is a reading of its own, beside the one for history. It takes in subagents and turns that were rewound, and
//! a host can send it without the conversation. All that it gives has a key, so a file can be read again, or a
//! fork's copy read, and nothing counts twice.

mod reader;
mod runners;
mod shell;
#[cfg(test)]
mod tests;

use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use crewdeck_model::Time;
use crewdeck_model::cost::{Rate, Recorded, Spend, Tokens};
use crewdeck_model::evidence::CommandRun;
use crewdeck_model::history::Agent;
use serde::{Deserialize, Serialize};

pub use self::reader::{WorkCursor, WorkReader};
use crate::cli;
use crate::transcript::lines::Lines;

/// A batch is one transaction, and other writers wait for it.
const BATCH_ROWS: usize = 1_000;
const BATCH_FILE_BYTES: u64 = 32 << 20;
/// Some of OpenAI's models charge more for a prompt of over this many tokens.
const LONG_CONTEXT: u64 = 272_000;
const PATCH_HEADINGS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub key: String,
    pub spend: Spend,
    /// The latest time in its file so far. Of two copies, the original has the earlier one.
    pub written_after: Time,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Ran(CommandRun),
    /// The path is absolute.
    Edited {
        path: String,
        at: Time,
    },
}

impl Step {
    pub fn at(&self) -> Time {
        let (Self::Ran(CommandRun { at, .. }) | Self::Edited { at, .. }) = self;
        *at
    }

    pub fn set_time(&mut self, time: Time) {
        let (Self::Ran(CommandRun { at, .. }) | Self::Edited { at, .. }) = self;
        *at = time;
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WorkBatch {
    /// One response can come several times, with its counts growing.
    pub responses: Vec<Response>,
    /// Each has its key. A later step with the same key is the better known.
    pub steps: Vec<(String, Step)>,
    pub recorded: Option<Recorded>,
    pub cursor: WorkCursor,
    pub at_end: bool,
}

/// Reads on from the cursor, and takes no line that begins at or after `limit`. `test_commands` are the repository's own.
pub fn read_work(
    path: &Path,
    agent: Agent,
    mut cursor: WorkCursor,
    test_commands: &[String],
    limit: u64,
) -> io::Result<WorkBatch> {
    let mut lines = Lines::open(path, cursor.offset.saturating_sub(1))?;
    if cursor.offset > 0 && lines.take(1)? != b"\n" {
        // The file was rewritten.
        (lines, cursor) = (Lines::open(path, 0)?, WorkCursor::default());
    }
    let start = cursor.offset;
    let mut reader = WorkReader::new(cursor, test_commands);
    let reached_end = lines.each(|line| {
        if reader.cursor.offset >= limit {
            return ControlFlow::Break(());
        }
        // A last line with no line break may be whole or not, so it is read now and again next time.
        let before = (!line.is_whole).then(|| reader.cursor.clone());
        cli(agent).read_work(&String::from_utf8_lossy(line.trimmed().unwrap_or_default()), &mut reader);
        reader.cursor.offset = line.end;
        if let Some(before) = before {
            reader.cursor = before;
            return ControlFlow::Continue(());
        }
        let is_full = reader.batch.responses.len() + reader.batch.steps.len() >= BATCH_ROWS;
        if is_full || line.end - start >= BATCH_FILE_BYTES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?;
    let at_end = reached_end || reader.cursor.offset >= limit;
    Ok(WorkBatch { cursor: reader.cursor, at_end, ..reader.batch })
}

pub(crate) fn rate_by_size(tokens: Tokens) -> Rate {
    if tokens.context() > LONG_CONTEXT { Rate::LongContext } else { Rate::Standard }
}

/// Returns the paths in a patch of the form that OpenAI's models write.
pub(crate) fn patched_files(patch: &str) -> impl Iterator<Item = String> {
    patch.lines().filter_map(|line| {
        PATCH_HEADINGS.iter().find_map(|heading| Some(line.strip_prefix(heading)?.trim().to_owned()))
    })
}
