//! Where a reading of a transcript ended, and what the next one must know to go on.

use std::ops::Range;

use crewdeck_model::Time;
use crewdeck_model::history::{Agent, Place};
use crewdeck_model::text::counted;
use serde::{Deserialize, Serialize};

use super::chain::Chain;

/// Stored as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub offset: u64,
    pub(super) lines: u64,
    /// Whose transcript it is. Where the caller does not know, the first line that an agent owns decides.
    pub agent: Option<Agent>,
    /// The length and the checksum of the bytes before the offset, which tell a file that was rewritten.
    pub(super) tail: (usize, String),
    pub(crate) chain: Chain,
    /// What the last compaction boundary kept, until its summary comes.
    pub(crate) kept: Vec<Range<Place>>,
    /// The calls that have failed, until their results come.
    pub(crate) failed_calls: Vec<String>,
    /// A checksum of the turns so far, which names those that their agent gives no id.
    pub(crate) turns_checksum: String,
    /// The latest time so far. No entry gets an earlier one, so sorting by time keeps a session's own order.
    pub(super) latest: Option<Time>,
    /// While a file is read a second time, this is where the first reading ended. No batch spans that offset.
    pub read_before: u64,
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

impl Cursor {
    /// Returns a cursor that reads again all that this one has read.
    pub fn for_second_reading(&self) -> Self {
        Self { read_before: self.offset.max(self.read_before), ..Self::default() }
    }

    pub fn is_reading_again(&self) -> bool {
        self.offset < self.read_before
    }
}
