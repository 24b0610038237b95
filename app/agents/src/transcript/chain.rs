//! How a session's records hang together. Each entry gets the next place; a record whose parent is
//! not the last one puts a rewind marker before its entry.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use crewdeck_model::history::{Kind, Place};
use serde::{Deserialize, Serialize};

/// How many links a stored cursor carries. A record that names an older one has the file read again.
const LINKS_CARRIED: usize = 32;
const FILTER_BITS: usize = 1 << 23;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Node {
    id: u64,
    /// The place that the record's first entry has, or would have.
    first: Place,
    /// The nearest entry at or above it.
    pub anchor: Place,
}

/// Stored as JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Chain {
    /// The last place that was given out.
    pub last: Place,
    pub last_kind: Option<Kind>,
    /// How many of the last entries are failures. A retry branches off before those, and rewinds nothing.
    failures: Place,
    /// What the next entry follows.
    tip: Place,
    /// Where the present run of tool calls began. Parallel calls branch within it, and rewind nothing.
    round: Option<Place>,
    links: Vec<Node>,
    /// The prompts that a rollback can withdraw.
    #[serde(skip)]
    prompts: Vec<Place>,
    /// It was resumed, and so knows only the last few links and no prompts.
    #[serde(skip)]
    pub is_partial: bool,
    /// Something was asked that only a whole chain can answer.
    #[serde(skip)]
    pub needs_past: bool,
    /// One bit for each id, so that looking for one that was never written is cheap.
    #[serde(skip)]
    filter: Vec<u64>,
}

impl Chain {
    pub fn find(&mut self, id: &str) -> Option<Node> {
        let hash = hash(id);
        let (word, bit) = filter_bit(hash);
        let may_exist = self.is_partial || self.filter.get(word).is_some_and(|word| word & bit != 0);
        let found = if may_exist { self.links.iter().rfind(|link| link.id == hash).copied() } else { None };
        self.needs_past |= found.is_none() && self.is_partial && !id.is_empty();
        found
    }

    /// The places of the records from one to another.
    pub fn span(&mut self, from: &str, to: &str) -> Option<Range<Place>> {
        Some(self.find(from)?.first..self.find(to)?.anchor + 1)
    }

    pub fn go_to(&mut self, anchor: Place) {
        self.tip = anchor;
    }

    /// Notes a record whose entries, if it had any, came after `last_before`.
    pub fn link(&mut self, id: &str, last_before: Place) {
        let id = hash(id);
        let (word, bit) = filter_bit(id);
        self.filter.resize(FILTER_BITS / 64, 0);
        self.filter[word] |= bit;
        self.links.push(Node { id, first: last_before + 1, anchor: self.tip });
    }

    /// Takes the last prompt out of those that a rollback counts, since it began no turn of the agent.
    pub fn uncount_prompt(&mut self) {
        self.prompts.pop_if(|place| *place == self.last);
    }

    pub fn roll_back(&mut self, prompts: usize) {
        self.needs_past |= self.is_partial;
        if let Some(first) = self.prompts.drain(self.prompts.len().saturating_sub(prompts)..).next() {
            (self.tip, self.round) = (first - 1, None);
        }
    }

    /// Whether an entry of this kind must have a rewind marker before it.
    pub fn has_branched(&self, next: Kind) -> bool {
        self.tip < self.last - self.failures
            && next != Kind::ToolResult
            && self.round.is_none_or(|round| self.tip < round)
    }

    /// Returns the new entry's place and its parent.
    pub fn add(&mut self, kind: Kind) -> (Place, Place) {
        let place = self.last + 1;
        self.failures = if kind == Kind::Failure { self.failures + 1 } else { 0 };
        let parent = self.tip;
        self.round = match (kind, self.last_kind) {
            (Kind::ToolCall, _) => self.round.or(Some(place)),
            (Kind::ToolResult, _) | (Kind::Assistant, Some(Kind::ToolCall)) => self.round,
            _ => None,
        };
        if kind == Kind::User {
            self.prompts.push(place);
        }
        (self.last, self.tip, self.last_kind) = (place, place, Some(kind));
        (place, parent)
    }

    /// Without what a stored cursor does not carry.
    pub fn shortened(mut self) -> Self {
        self.links.drain(..self.links.len().saturating_sub(LINKS_CARRIED));
        Self { prompts: Vec::new(), filter: Vec::new(), ..self }
    }
}

/// Should another Rust hash differently, a stored link is merely not found, and the file read again.
fn hash(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(id.as_bytes());
    hasher.finish()
}

fn filter_bit(hash: u64) -> (usize, u64) {
    let bit = hash as usize % FILTER_BITS;
    (bit / 64, 1 << (bit % 64))
}
