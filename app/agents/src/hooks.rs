//! The hook events and answers that the agents have in common.

use std::path::PathBuf;

use crewdeck_model::agent::Activity;
use crewdeck_model::history::Agent;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cli;

/// The events that `crewdeck setup` registers in a file of hooks that has the common shape.
pub(crate) const COMMON_EVENTS: [&str; 6] =
    ["SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop", "SessionEnd"];

/// Where in its session a hook fires, which decides whether the agent takes text from it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    Prompt,
    /// The turn is about to end.
    Stop,
    End,
    /// The agent takes no text now.
    Other,
}

/// What an agent writes to a hook's standard input.
#[derive(Deserialize)]
pub struct HookEvent {
    pub(crate) hook_event_name: String,
    pub session_id: String,
    pub cwd: PathBuf,
    pub transcript_path: Option<PathBuf>,
    source: Option<String>,
    pub(crate) error: Option<Value>,
    /// This is set when a subagent caused the event.
    pub(crate) agent_id: Option<String>,
}

impl HookEvent {
    /// Tells the agent by its transcript's name, for a hook that was registered without `--agent`.
    pub fn likely_agent(&self) -> Agent {
        let name =
            self.transcript_path.as_ref().and_then(|path| path.file_name()?.to_str()).unwrap_or_default();
        let has_named_it = |agent: &Agent| {
            cli(*agent).transcript_format().file_prefix.is_some_and(|prefix| name.starts_with(prefix))
        };
        Agent::ALL.iter().copied().find(has_named_it).unwrap_or(Agent::DEFAULT)
    }

    /// Says whether this session starts because the person cleared another.
    pub fn is_start_after_clear(&self) -> bool {
        self.hook_event_name == "SessionStart" && self.source.as_deref() == Some("clear")
    }

    pub(crate) fn common_answer(&self, moment: Moment, text: &str) -> Value {
        if moment == Moment::Stop {
            return json!({ "decision": "block", "reason": text });
        }
        json!({ "hookSpecificOutput": { "hookEventName": self.hook_event_name, "additionalContext": text } })
    }

    pub(crate) fn common_meaning(&self, before: Option<Activity>) -> Option<(Moment, Activity)> {
        Some(match self.hook_event_name.as_str() {
            // Compacting happens in the middle of a turn too.
            "SessionStart" if self.source.as_deref() == Some("compact") => return None,
            "SessionStart" => (Moment::Other, Activity::Idle),
            "UserPromptSubmit" => (Moment::Prompt, Activity::Working),
            "PermissionRequest" => (Moment::Other, Activity::Permission),
            "PostToolUse" if before == Some(Activity::Permission) => (Moment::Other, Activity::Working),
            "PostToolUse" if before != Some(Activity::Working) && self.agent_id.is_none() => {
                (Moment::Other, Activity::Working)
            }
            "Stop" => (Moment::Stop, Activity::Idle),
            "SessionEnd" => (Moment::End, Activity::Idle),
            _ => return None,
        })
    }
}
