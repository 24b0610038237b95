//! All that Crewdeck knows of the agents' command-line programs. Each has a folder here, behind the trait
//! [`AgentCli`]; no other crate treats one agent differently from another.
//!
//! `docs/contributing.md` has the steps for adding one.

mod claude;
mod codex;
mod copilot;
mod folders;
pub mod hooks;
mod opencode;
pub mod profile;
pub mod runs;
pub mod setup;
pub mod tools;
pub mod transcript;
pub mod work;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crewdeck_model::Time;
use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use crewdeck_model::watch::digest::Route;
use crewdeck_system::Environment;
use serde_json::Value;

pub use self::folders::{Folders, Listing, SessionFile};
use self::hooks::{HookEvent, Moment};
use self::profile::{AgentProfile, GitFolders};
use self::runs::{Printing, RunEvent, SessionChoice};
use self::setup::{Edit, Installation, SetupRecord, Wanted};
use self::transcript::{Reader, SessionDatabase, SessionFacts, TranscriptFormat};
use self::work::WorkReader;

pub fn cli(agent: Agent) -> &'static dyn AgentCli {
    match agent {
        Agent::Claude => &claude::ClaudeCode,
        Agent::Codex => &codex::Codex,
        Agent::Copilot => &copilot::Copilot,
        Agent::OpenCode => &opencode::OpenCode,
    }
}

/// What an agent can do, as far as the rest of Crewdeck must act on it.
#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    /// How a digest reaches a session that is open and idle.
    pub wake_route: Route,
    /// Why an open session cannot be woken, if that takes something that its owner can turn on.
    pub waking_needs: Option<&'static str>,
    /// Whether its undo takes turns out of the transcript. Otherwise it adds a record that says so.
    pub undo_removes_turns: bool,
    /// Whether it names its session in the argument [`tools::META_ARGUMENT`], and keeps its model from doing so.
    pub has_meta_argument: bool,
    /// Whether a new session can be given its id. Otherwise the agent picks one, and prints it.
    pub takes_session_id: bool,
    /// Whether it keeps the names of its sessions outside their transcripts.
    pub has_name_index: bool,
    /// Phrases in a tool's output that show a refusal which the agent reports only to its model.
    pub refusal_phrases: &'static [&'static str],
    /// The longest result of an MCP tool that reaches its model whole.
    pub tool_result_bytes: usize,
    /// The keys of its table in a worker's profile.
    pub profile_keys: &'static [&'static str],
    /// The variable in which it gives a shell command its session's id.
    pub session_variable: &'static str,
}

/// A change in what a session is doing, with its time in microseconds since 1970.
pub type ActivityChange = (i64, Activity);

/// One agent's command-line program. Wherever a method takes `home`, that is the agent's own folder.
pub trait AgentCli: Sync {
    fn capabilities(&self) -> Capabilities;

    /// Returns the agent's own folder, which may not exist.
    fn home(&self, env: &Environment) -> Option<PathBuf>;

    // These find and read its sessions.

    fn transcript_format(&self) -> &'static TranscriptFormat;

    /// Returns how to read its database, if it keeps its sessions in one and not in files.
    fn database(&self) -> Option<&'static dyn SessionDatabase> {
        None
    }

    /// Returns what Crewdeck knows a transcript by, or `None` if the file is something else. `stem` is its name
    /// without any extension.
    fn transcript_key(&self, path: &Path, stem: &str) -> Option<String>;

    /// Returns where a session's transcript is, if its hooks do not say.
    fn transcript_path(&self, _home: &Path, _session_id: &str) -> Option<PathBuf> {
        None
    }

    /// Returns the id by which the agent resumes the session.
    fn session_id(&self, transcript_key: &str, facts: &SessionFacts) -> Option<String>;

    /// Returns the names that people gave its sessions, by id, if those have changed since then.
    fn session_names(&self, _home: &Path, _since: Option<Time>) -> HashMap<String, String> {
        HashMap::new()
    }

    /// Adds what one line says to the reader. Returns whether the line is surely this agent's, which
    /// decides whose a file is when only its path is known. So claim no line that another agent could write.
    fn read_record(&self, line: &[u8], reader: &mut Reader) -> serde_json::Result<bool>;

    /// Adds what one line says of the session's responses, commands and edits. A damaged line adds nothing.
    fn read_work(&self, line: &str, reader: &mut WorkReader<'_>);

    // These tell what a live session is doing.

    /// Reads what the agent writes to a hook's standard input.
    fn read_hook(&self, input: &[u8]) -> serde_json::Result<HookEvent> {
        serde_json::from_slice(input)
    }

    /// Returns what a hook prints to hand the agent this text. At a stop, that makes the turn go on.
    fn hook_answer(&self, event: &HookEvent, moment: Moment, text: &str) -> Value {
        event.common_answer(moment, text)
    }

    /// Returns what a hook's event means, or `None` when it changes nothing.
    fn hook_meaning(&self, event: &HookEvent, before: Option<Activity>) -> Option<(Moment, Activity)>;

    /// Says whether nobody sits at the session whose process has this environment and these arguments.
    fn is_headless(&self, env: &Environment, arguments: &[String]) -> bool;

    /// Returns what the agent's own files say that a process is doing, since some changes fire no hook.
    fn stored_activity(
        &self,
        _home: &Path,
        _pid: u32,
        _session_id: &str,
        _known: Activity,
    ) -> Option<ActivityChange> {
        None
    }

    /// Returns the activity that follows a transcript's record, if that changes it and fires no hook.
    fn activity_after(&self, record: &Value) -> Option<Activity>;

    /// Says whether some process has the session open, even one that runs no hooks.
    fn is_open(&self, home: &Path, session_id: &str, is_alive: &dyn Fn(u32) -> bool) -> bool;

    /// Returns the session that calls a tool. `meta` is the call's, and `pid` the process that started the MCP server.
    fn calling_session(&self, meta: &Value, env: &Environment, pid: Option<u32>) -> Option<String>;

    // These start and wake it.

    /// Returns the arguments for one turn, whose prompt comes on standard input. Only `of_profile` may touch
    /// permissions: the user's own settings decide what a run may do.
    fn run_arguments(
        &self,
        session: SessionChoice<'_>,
        printing: Printing,
        of_profile: &[String],
    ) -> Option<Vec<String>>;

    /// Returns the arguments that open this session in a terminal.
    fn resume_arguments(&self, session_id: &str) -> Vec<String>;

    /// Returns the folder that a session must be resumed in, if the agent goes by that.
    fn resume_folder(&self, _env: &Environment, _session_id: &str) -> Option<PathBuf> {
        None
    }

    /// Returns the variables that would make a new process pass for a part of the session that started Crewdeck.
    fn session_variables(&self) -> &'static [&'static str];

    /// Returns what one JSON line of a run's output says.
    fn run_event(&self, event: &Value) -> RunEvent;

    /// Returns the arguments that queue a message for an open session, if the agent has such a command.
    fn queue_arguments(&self, _session_id: &str, _text: &str) -> Option<Vec<String>> {
        None
    }

    // These give a worker what its machine's owner allows.

    fn profile_arguments(
        &self,
        profile: &AgentProfile,
        git: &GitFolders<'_>,
        env: &Environment,
    ) -> Vec<String>;

    /// Returns a worker's variables, for what its arguments cannot say.
    fn profile_variables(&self, _profile: &AgentProfile, _env: &Environment) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Returns the keys with which a worker can edit, test, commit and push.
    fn offered_profile(&self) -> &'static str;

    /// Returns the first of those things that this profile does not allow.
    fn profile_lack(&self, profile: &AgentProfile) -> Option<&'static str>;

    /// Returns what to change in its table, so that this call is allowed.
    fn cure(&self, denied_call: &str) -> String;

    // These set it up.

    /// Returns the edits to its files, in the order in which `setup` makes them, and notes what they replace.
    fn setup_edits(
        &self,
        installation: &Installation,
        wanted: Wanted,
        record: &mut SetupRecord,
    ) -> anyhow::Result<Vec<Edit>>;

    /// Returns what the user must still do after `crewdeck setup`, if anything.
    fn setup_advice(&self) -> Option<&'static str>;

    /// Returns why the agent does not run hooks that are set up, and what to do about it.
    fn hook_problem(&self, installation: &Installation) -> Option<&'static str>;
}
