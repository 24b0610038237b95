//! Codex's records, old and new. Each turn is written twice, and only its event is read: the twin
//! response item cannot be told from injected context.

use crewdeck_model::history::{Kind, Tool};
use serde_json::Value;

use crate::transcript::json::Lazy;
use crate::transcript::reader::{Reader, Source, note};
use crate::transcript::record::{Block, shape, tool_input, words};

shape! {
    Record, "camelCase" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        timestamp: Lazy<'a>,
        payload: Option<Payload<'a>>,
    }
}

shape! {
    Payload, "snake_case" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        id: Lazy<'a>,
        cwd: Lazy<'a>,
        git: Lazy<'a>,
        source: Lazy<'a>,
        message: Lazy<'a>,
        item: Option<Block<'a>>,
        num_turns: Lazy<'a>,
        call_id: Lazy<'a>,
        name: Lazy<'a>,
        arguments: Lazy<'a>,
        input: Lazy<'a>,
        action: Lazy<'a>,
        output: Lazy<'a>,
    }
}

pub fn read(reader: &mut Reader, record: &Record<'_>, payload: &Payload<'_>) {
    // The old format has no ids. A record's time is as good, since a copy of it keeps that too.
    let source = Source { id: record.timestamp, timestamp: record.timestamp };
    let tool = || Tool { call_id: payload.call_id.word().into(), name: payload.name.owned(), failed: false };
    match (record.kind.word(), payload.kind.word()) {
        ("session_meta", _) if reader.facts.id.is_none() => take_meta(reader, payload),
        ("turn_context", _) => note(&mut reader.facts.cwd, payload.cwd),
        ("event_msg", "user_message") => reader.say(Kind::User, source, &words(payload.message)),
        ("event_msg", "agent_message") => reader.say(Kind::Assistant, source, &words(payload.message)),
        ("event_msg", "item_completed") => {
            let Some(item) = &payload.item else { return };
            let source = Source { id: item.id, ..source };
            match item.kind.word() {
                "UserMessage" => reader.say(Kind::User, source, &words(item.content)),
                "AgentMessage" => reader.say(Kind::Assistant, source, &words(item.content)),
                _ => {}
            }
        }
        ("event_msg", "thread_rolled_back") => {
            reader.cursor.chain.roll_back(payload.num_turns.parse().unwrap_or_default());
            reader.mark_rewind(Kind::User, source);
        }
        ("compacted", _) => reader.say(Kind::Compaction, source, summary(&words(payload.message))),
        ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
            reader.use_tool(Kind::ToolCall, source, || {
                let input = payload.arguments.text().or_else(|| payload.input.text());
                (tool_input(input.as_deref().unwrap_or(payload.action.json())), tool())
            });
        }
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            reader.use_tool(Kind::ToolResult, source, || (words(payload.output).into_owned(), tool()));
        }
        _ => {}
    }
}

fn take_meta(reader: &mut Reader, meta: &Payload<'_>) {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let (git, source): (Value, Value) =
        (meta.git.parse().unwrap_or_default(), meta.source.parse().unwrap_or_default());
    reader.facts.id = meta.id.owned();
    reader.facts.cwd = meta.cwd.owned();
    reader.facts.branch = text(&git["branch"]);
    reader.facts.parent = source
        .get("subagent")
        .map(|subagent| text(&subagent["thread_spawn"]["parent_thread_id"]).unwrap_or_default());
}

/// Returns the summary without the sentence that Codex puts before it.
fn summary(text: &str) -> &str {
    if text.starts_with("Another language model started") {
        text.split_once('\n').map_or("", |(_, summary)| summary)
    } else {
        text
    }
}
