//! What a host reports of its agents' sessions.

use std::collections::HashMap;

use crewdeck_agents::SessionFile;
use crewdeck_agents::transcript::{Batch, Gist, Probe};
use crewdeck_agents::work::{WorkBatch, WorkCursor};
use crewdeck_model::Time;
use crewdeck_model::history::Agent;
use crewdeck_model::path::HostPath;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct TranscriptListing {
    /// This time is by the host's clock.
    pub as_of: Time,
    pub files: Vec<SessionFile>,
    /// The names that people gave sessions, by id, where an agent keeps those outside its transcripts.
    pub names: HashMap<String, String>,
    /// Each is a sentence that says why an agent's sessions are missing.
    pub problems: Vec<String>,
}

/// A session's folder, with links resolved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub cwd: HostPath,
    /// The nearest folder at or above it that has a `.git`.
    pub checkout: Option<HostPath>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProbedSession {
    pub probe: Probe,
    pub location: Option<Location>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum TranscriptRead {
    Batch(Box<Batch>, Option<Location>),
    /// It no longer has what was read before.
    Rewritten,
    Gone,
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WorkOrder {
    pub path: HostPath,
    pub agent: Agent,
    pub cursor: WorkCursor,
    /// The starts of the repository's own test commands.
    pub test_commands: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WorkRead {
    /// The paths of its edits have their links resolved.
    pub batch: WorkBatch,
    /// A host that keeps its conversations sends this, once the transcript is read to its end.
    pub gist: Option<Gist>,
}
