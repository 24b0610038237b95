//! What crosses the seam about live agents and runs.

use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use crewdeck_model::id::RunId;
use crewdeck_model::path::HostPath;
use serde::{Deserialize, Serialize};

use super::{Identity, Location};

/// A session whose process lives. It holds nothing that was said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LiveAgent {
    pub agent: Agent,
    pub own_id: String,
    pub location: Location,
    pub activity: Activity,
    /// It can be woken while it is idle.
    pub reachable: bool,
    /// Microseconds by the host's clock. Of two reports on one session, the later holds.
    pub stamp: i64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LiveAgents {
    /// From before the first was looked at.
    pub stamp: i64,
    pub agents: Vec<LiveAgent>,
    /// The agents that a run can start on this machine.
    pub installed: Vec<Agent>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WakeOrder {
    pub own_id: String,
    pub text: String,
}

/// The host picks the folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewWorktree {
    pub common_dir: HostPath,
    pub branch: String,
    /// `None` for the default branch.
    pub base: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddedWorktree {
    pub path: HostPath,
    /// The name of what it starts from, and its commit.
    pub base: String,
    pub commit: String,
    /// Why that may be older than what the remote has.
    pub fetch_error: Option<String>,
    /// The agent that the machine's owner has chosen for this repository's workers.
    pub agent: Option<Agent>,
}

impl AddedWorktree {
    pub fn start_in_words(&self) -> String {
        let start = format!("It starts from {} at {}", self.base, crewdeck_model::diff::short(&self.commit));
        match &self.fetch_error {
            Some(cause) => format!("{start}, which could not be fetched and may be old: {cause}."),
            None => format!("{start}."),
        }
    }
}

/// The host writes the command line.
#[derive(Debug, Serialize, Deserialize)]
pub struct RunOrder {
    pub run: RunId,
    pub worktree: Identity,
    pub agent: Agent,
    /// This is `None` for a new session of an agent that picks its own id.
    pub own_id: Option<String>,
    pub resumes: bool,
    /// In a linked worktree, it then gets the profile that the machine's owner has written for workers.
    pub is_worker: bool,
    pub prompt: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RunStatus {
    /// This is set once an agent that picks its own id has printed it.
    pub own_id: Option<String>,
    pub end: Option<RunEnd>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunEnd {
    pub error: Option<String>,
    /// The tool calls that the user's settings did not allow.
    pub denied: Vec<String>,
}
