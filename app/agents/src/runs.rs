//! The command that starts an agent for one turn, and what its output says.

use crewdeck_model::history::Agent;
use crewdeck_system::Environment;
use tokio::process::Command;

use crate::cli;

#[derive(Debug, Clone, Copy)]
pub enum SessionChoice<'a> {
    /// A new session, with its id if the agent takes one.
    New(Option<&'a str>),
    Resume(&'a str),
    /// The agent's newest session in the folder.
    ResumeLast,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Printing {
    ForPeople,
    Json,
}

#[derive(Default)]
pub struct RunEvent {
    /// The id that the agent has picked for its session.
    pub session_id: Option<String>,
    /// How the turn ended, if this event ends it.
    pub verdict: Option<Result<(), String>>,
    /// The tool calls that the user's settings did not allow.
    pub refused: Vec<String>,
    /// The id of a tool call that begins, and the call in words, if the agent tells of a refusal by that id alone.
    pub call: Option<(String, String)>,
    pub refused_id: Option<String>,
}

/// Returns `None` when the agent cannot be started in that way.
pub fn command(
    agent: Agent,
    env: &Environment,
    session: SessionChoice<'_>,
    printing: Printing,
) -> Option<Command> {
    let mut command = env.command(agent.as_str());
    command.args(cli(agent).run_arguments(session, printing, &[])?);
    Some(command)
}

/// Returns the agents whose commands are on the `PATH`.
pub fn runnable(env: &Environment) -> Vec<Agent> {
    Agent::ALL.iter().copied().filter(|agent| env.find_program(agent.as_str()).is_some()).collect()
}

/// Keeps a run from passing for a part of whichever agent's session started Crewdeck.
pub fn leave_parent_session(command: &mut Command) {
    for name in Agent::ALL.iter().flat_map(|agent| cli(*agent).session_variables()) {
        command.env_remove(name);
    }
}

pub(crate) fn owned(arguments: &[&str]) -> Vec<String> {
    arguments.iter().map(|argument| (*argument).to_owned()).collect()
}

/// Returns a JSON string's text, or no text for any other value.
pub(crate) fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
