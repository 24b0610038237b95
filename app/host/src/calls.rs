//! What `crewdeck hook` and `crewdeck mcp` ask of a server, directly or through their machine's host.

use crewdeck_agents::hooks::Moment;
use crewdeck_model::id::ThreadId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{LiveAgent, Location, SessionRecord};

/// The path that takes a [`Call`], on a server and on a host's socket.
pub const PATH: &str = "agent-calls";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    /// The answer is the text for the hook's agent, or null.
    Hook(HookReport),
    Tool {
        name: String,
        arguments: Value,
        origin: Origin,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HookReport {
    pub moment: Moment,
    pub agent: LiveAgent,
    /// A hook sends this when it found its server by URL, and so may not share its data folder.
    pub record: Option<Box<SessionRecord>>,
}

/// The clues from which the server tells which thread calls a tool.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub thread: Option<ThreadId>,
    /// The id that its agent has for the session.
    pub own_id: Option<String>,
    pub location: Option<Location>,
}
