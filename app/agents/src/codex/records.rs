//! Codex's records, old and new. Each turn is written twice, and only its event is read: the twin
//! response item cannot be told from injected context.

use crewdeck_model::history::{Kind, Tool};
use crewdeck_model::limits::{ANCESTORS, MESSAGE_ID_CHARS};
use serde_json::Value;

use super::wrappers;
use crate::transcript::entries::Source;
use crate::transcript::json::Lazy;
use crate::transcript::reader::{Reader, checksum, note};
use crate::transcript::record::{Block, IMAGE_MARK, attachment_mark, shape, tool_input, with_marks, words};

/// A failed call whose result never comes is forgotten after this many others.
const FAILED_CALLS_KEPT: usize = 32;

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
        role: Lazy<'a>,
        content: Lazy<'a>,
        images: Lazy<'a>,
        local_images: Lazy<'a>,
        error: Lazy<'a>,
    }
}

pub fn read(reader: &mut Reader, record: &Record<'_>, payload: &Payload<'_>) {
    // Most records have no id, and then their time stands for one.
    let source = Source { id: record.timestamp.word(), timestamp: record.timestamp.word() };
    match (record.kind.word(), payload.kind.word()) {
        ("session_meta", _) => take_meta(reader, payload),
        ("turn_context", _) => note(&mut reader.facts.cwd, payload.cwd),
        ("event_msg", "user_message") => {
            let count = |images: Lazy<'_>| images.parse::<Vec<Lazy<'_>>>().map_or(0, |images| images.len());
            let marks = std::iter::repeat_n(IMAGE_MARK, count(payload.images) + count(payload.local_images));
            let text = words(payload.message);
            let id = id_from_words(reader, &text);
            take_prompt(reader, Source { id: &id, ..source }, &text, marks);
        }
        ("event_msg", "agent_message") => {
            say_without_id(reader, Kind::Assistant, source, &words(payload.message))
        }
        ("event_msg", "item_completed") => {
            if let Some(item) = &payload.item {
                take_item(reader, Source { id: item.id.word(), ..source }, item);
            }
        }
        ("event_msg", "error") => take_failure(reader, source, &words(payload.message)),
        ("event_msg", "task_complete") => {
            let error: Value = payload.error.parse().unwrap_or_default();
            take_failure(reader, source, error["message"].as_str().unwrap_or_default());
        }
        ("event_msg", "thread_rolled_back") => {
            reader.cursor.chain.roll_back(payload.num_turns.parse().unwrap_or_default());
            let id = id_from_words(reader, "");
            reader.mark_rewind(Kind::User, Source { id: &id, ..source });
        }
        ("compacted", _) => {
            say_without_id(reader, Kind::Compaction, source, wrappers::summary(&words(payload.message)))
        }
        ("response_item", "message") if payload.role.word() == "user" => {
            if let Some(command) = wrappers::shell_command(&words(payload.content)) {
                say_without_id(reader, Kind::User, source, &command);
                reader.cursor.chain.uncount_prompt();
            }
        }
        ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
            let call_id = payload.call_id.word();
            let id = id_of_call(reader, call_id);
            reader.use_tool(Kind::ToolCall, Source { id: &id, ..source }, || {
                let input = payload.arguments.text().or_else(|| payload.input.text());
                let tool = Tool { call_id: call_id.into(), name: payload.name.owned(), failed: false };
                (tool_input(input.as_deref().unwrap_or(payload.action.json())), tool)
            });
        }
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            let call_id = payload.call_id.word();
            let id = id_of_call(reader, call_id);
            let has_failed = reader.cursor.failed_calls.iter().any(|failed| failed == call_id);
            reader.use_tool(Kind::ToolResult, Source { id: &id, ..source }, || {
                let output = words(payload.output).into_owned();
                let failed = has_failed || wrappers::reports_failure(&output);
                (output, Tool { call_id: call_id.into(), name: None, failed })
            });
        }
        _ => {}
    }
}

fn take_item(reader: &mut Reader, source: Source<'_>, item: &Block<'_>) {
    match item.kind.word() {
        "UserMessage" => {
            let blocks: Vec<Block<'_>> = item.content.parse().unwrap_or_default();
            take_prompt(reader, source, &words(item.content), blocks.iter().filter_map(attachment_mark));
        }
        "AgentMessage" => reader.say(Kind::Assistant, source, &words(item.content)),
        "Plan" => reader.say(Kind::Assistant, source, &words(item.text)),
        _ if ["failed", "declined"].contains(&item.status.word()) && source.id.len() <= MESSAGE_ID_CHARS => {
            let failed = &mut reader.cursor.failed_calls;
            failed.drain(..failed.len().saturating_sub(FAILED_CALLS_KEPT));
            failed.push(source.id.to_owned());
        }
        _ => {}
    }
}

fn take_prompt(
    reader: &mut Reader,
    source: Source<'_>,
    text: &str,
    marks: impl Iterator<Item = &'static str>,
) {
    match wrappers::relayed(text) {
        Some((sender, words)) => reader.relay(source, sender, words),
        None => reader.say(Kind::User, source, &with_marks(wrappers::prompt(text).into(), marks)),
    }
}

/// Some versions write a failure both as an event of its own and at the turn's end.
fn take_failure(reader: &mut Reader, source: Source<'_>, reason: &str) {
    if !reason.is_empty() && reader.cursor.chain.last_kind != Some(Kind::Failure) {
        say_without_id(reader, Kind::Failure, source, reason);
    }
}

fn say_without_id(reader: &mut Reader, kind: Kind, source: Source<'_>, text: &str) {
    let id = id_from_words(reader, text);
    reader.say(kind, Source { id: &id, ..source }, text);
}

/// A fork copies its parent's records with new times. An id that is made of all that was said before is the
/// same in both up to where they part, and never after.
fn id_from_words(reader: &mut Reader, text: &str) -> String {
    let cursor = &mut reader.cursor;
    cursor.turns_checksum =
        checksum(format!("{} {} {text}", cursor.turns_checksum, cursor.chain.last).as_bytes());
    cursor.turns_checksum.clone()
}

/// Some models number their calls from 1 in every session.
fn id_of_call(reader: &Reader, call_id: &str) -> String {
    format!("{}-{call_id}", reader.cursor.turns_checksum)
}

/// A fork that copies its parent has its own record first, and then those of its ancestors.
fn take_meta(reader: &mut Reader, meta: &Payload<'_>) {
    if reader.cursor.chain.last == 0 {
        reader.cursor.turns_checksum = checksum(meta.id.word().as_bytes());
    }
    if let Some(own) = &reader.facts.id {
        let continues = &mut reader.facts.continues;
        continues.extend(meta.id.owned().filter(|id| id != own && continues.len() < ANCESTORS));
        return;
    }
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
