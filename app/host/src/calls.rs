//! What hooks, tools and client commands ask of a server, directly or through their machine's host.

use crewdeck_agents::hooks::Moment;
use crewdeck_model::brief;
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::Action;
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
    Command {
        command: Command,
        origin: Origin,
    },
}

/// What a client command asks. Each `thread` is any name for one: an id or its start, a branch, or a PR.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Threads {
        cursor: String,
    },
    Queue {
        cursor: String,
    },
    /// With no name, the answer is the thread of the caller's folder, or null.
    Find {
        thread: Option<String>,
    },
    Spawn {
        prompt: String,
        title: Option<String>,
        agent: Option<Agent>,
        lead: Option<String>,
        base: Option<String>,
    },
    Send {
        thread: String,
        message: String,
    },
    /// The answer is a [`Resumption`].
    Resume {
        thread: String,
    },
    Act {
        thread: String,
        action: Action,
    },
    Brief {
        thread: String,
        request: brief::Request,
    },
    /// The answer is a report of the last days' cost, of every thread or of one crew.
    Cost {
        days: u32,
        thread: Option<String>,
    },
    /// With no seconds, it is released.
    Lease {
        thread: String,
        name: String,
        seconds: Option<u32>,
    },
}

/// Where and how a thread's session goes on in a terminal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Resumption {
    pub host: String,
    pub folder: HostPath,
    pub agent: Agent,
    pub own_id: String,
}

impl Resumption {
    pub fn arguments(&self) -> Vec<String> {
        crewdeck_agents::cli(self.agent).resume_arguments(&self.own_id)
    }

    /// Returns the same as one line for a shell.
    pub fn command_line(&self) -> String {
        let quoted = |word: &str| shell_words::quote(word).into_owned();
        format!(
            "cd {} && {} {}",
            quoted(self.folder.as_str()),
            self.agent,
            shell_words::join(self.arguments())
        )
    }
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
