//! The lines that a session's rows are read as: one for the session, and one for each message with its parts. They
//! have only the fields that Crewdeck needs, since OpenCode changes others long after a turn.

use crewdeck_model::Time;
use serde::Serialize;
use serde_json::Value;

use crate::transcript::json::Lazy;
use crate::transcript::record::shape;

shape! {
    Line, "snake_case" {
        // This is `session` or `message`. No other agent's records have the field.
        opencode: Lazy<'a>,
        id: Lazy<'a>,
        created: Lazy<'a>,
        parent: Lazy<'a>,
        directory: Lazy<'a>,
        has_unknown_rows: Lazy<'a>,
        info: Message<'a>,
        parts: Vec<Part<'a>>,
    }
}

shape! {
    #[derive(Serialize)]
    Message, "snake_case" {
        role: Lazy<'a>,
        time: Times<'a>,
        // This is `true` on a compaction's summary. On a prompt it has the turn's diffs.
        summary: Lazy<'a>,
        error: Lazy<'a>,
        finish: Lazy<'a>,
        #[serde(rename = "modelID")]
        model: Lazy<'a>,
        cost: Lazy<'a>,
        tokens: Lazy<'a>,
        #[serde(skip_serializing)]
        path: Place<'a>,
    }
}

shape! {
    Place, "snake_case" {
        cwd: Lazy<'a>,
    }
}

shape! {
    #[derive(Serialize)]
    Times, "snake_case" {
        created: Lazy<'a>,
        completed: Lazy<'a>,
        start: Lazy<'a>,
        end: Lazy<'a>,
    }
}

shape! {
    #[derive(Serialize)]
    Part, "snake_case" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        text: Lazy<'a>,
        prompt: Lazy<'a>,
        synthetic: Lazy<'a>,
        mime: Lazy<'a>,
        // A compaction leaves the messages from this one on out of its summary.
        tail_start_id: Lazy<'a>,
        tool: Lazy<'a>,
        #[serde(rename = "callID")]
        call_id: Lazy<'a>,
        state: Option<ToolState<'a>>,
    }
}

shape! {
    #[derive(Serialize)]
    ToolState, "snake_case" {
        status: Lazy<'a>,
        input: Lazy<'a>,
        output: Lazy<'a>,
        error: Lazy<'a>,
        metadata: Option<Metadata<'a>>,
        time: Times<'a>,
    }
}

shape! {
    #[derive(Serialize)]
    Metadata, "snake_case" {
        exit: Lazy<'a>,
    }
}

impl ToolState<'_> {
    pub fn exit_code(&self) -> Option<i64> {
        self.metadata.as_ref()?.exit.parse()
    }
}

/// Returns a time in milliseconds as RFC 3339, or no text when there is none.
pub fn timestamp(milliseconds: Lazy<'_>) -> String {
    milliseconds.parse().and_then(Time::from_timestamp_millis).map(|at| at.to_rfc3339()).unwrap_or_default()
}

/// Returns the reason that an error gives.
pub fn failure(error: &Value) -> String {
    error["data"]["message"].as_str().or(error["name"].as_str()).unwrap_or("OpenCode failed.").to_owned()
}

/// Says whether a tool's error is that a person or a rule did not allow it.
pub fn is_refusal(error: &str) -> bool {
    ["The user rejected permission", "The user has specified a rule"]
        .iter()
        .any(|start| error.starts_with(start))
}
