//! The entries of a thread's history, whichever agent or person they come from.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Time;

text_enum! {
    /// Each word is also the name of the agent's program.
    pub enum Agent {
        Claude = "claude",
        Codex = "codex",
        Copilot = "copilot",
        OpenCode = "opencode",
    }
}

impl Agent {
    /// The agent that is started when nothing says which.
    pub const DEFAULT: Self = Self::Claude;
    /// The agent that `crewdeck rescue` calls in when nothing says which.
    pub const DEFAULT_RESCUER: Self = Self::Codex;

    /// Returns this agent, unless a machine has only others.
    pub fn or_first_of(self, installed: &[Self]) -> Self {
        if installed.contains(&self) { self } else { installed.first().copied().unwrap_or(self) }
    }

    /// Returns every agent's name, for a sentence such as "Start Claude Code, Codex or …".
    pub fn any_of() -> String {
        Self::names(Self::ALL, "or")
    }

    /// Returns their names as a list in a sentence.
    pub fn names(agents: &[Self], conjunction: &str) -> String {
        let names: Vec<_> = agents.iter().map(|agent| agent.name()).collect();
        match names.split_last() {
            Some((last, others @ [_, ..])) => format!("{} {conjunction} {last}", others.join(", ")),
            _ => names.concat(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Copilot => "Copilot CLI",
            Self::OpenCode => "OpenCode",
        }
    }
}

text_enum! {
    pub enum Kind {
        User = "user",
        Assistant = "assistant",
        ToolCall = "tool_call",
        ToolResult = "tool_result",
        /// The agent replaced what came before by a summary, which is the text. It can be empty.
        Compaction = "compaction",
        /// The conversation goes on from this entry's parent.
        Rewind = "rewind",
        /// The agent could not answer, for the reason that is the text.
        Failure = "failure",
        /// A notice or a reclaim.
        Activity = "activity",
    }
}

impl Kind {
    pub fn is_turn(self) -> bool {
        matches!(self, Self::User | Self::Assistant)
    }
}

/// The sender of a prompt from an agent whose name is not known.
pub const UNKNOWN_SENDER: &str = "agent";

/// An entry's number in its session, from 1. Place 0 is the start.
pub type Place = u32;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub place: Place,
    pub kind: Kind,
    /// The entry that it follows.
    pub parent: Place,
    /// What the transcript calls the record that it came from.
    pub source_id: Option<String>,
    pub text: String,
    /// Who sent a prompt that another agent wrote.
    pub sender: Option<String>,
    pub tool: Option<Tool>,
    /// Of a compaction: earlier entries that its summary does not cover.
    pub kept: Vec<Range<Place>>,
    pub at: Option<Time>,
}

impl Entry {
    /// Says whether it is a prompt that no other agent wrote.
    pub fn is_a_persons(&self) -> bool {
        self.kind == Kind::User && self.sender.is_none()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub call_id: String,
    /// The tool's name, if this entry is a tool call.
    pub name: Option<String>,
    /// Whether the tool failed, if this entry is its result.
    pub failed: bool,
}

/// The places that are no longer part of the conversation, oldest first. `rewinds` are each marker's
/// place and parent, in order. A rewind can return to a branch that an earlier one left.
pub fn withdrawn(rewinds: &[(Place, Place)]) -> Vec<Range<Place>> {
    let mut ranges = Vec::new();
    let mut reached = Place::MAX;
    for &(place, parent) in rewinds.iter().rev() {
        if place <= reached {
            ranges.push(parent + 1..place);
            reached = parent;
        }
    }
    ranges.reverse();
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rewinds_on_the_live_branch_withdraw_entries() {
        assert_eq!(withdrawn(&[(5, 2), (9, 7)]), [3..5, 8..9]);
        assert_eq!(withdrawn(&[(3, 1), (7, 5), (9, 0), (12, 10)]), [1..9, 11..12]);
        // Back to the branch that the first one left.
        assert_eq!(withdrawn(&[(5, 2), (8, 4), (12, 10)]), [5..8, 11..12]);
    }
}
