//! What a session's lines say of its conversation.

use crewdeck_model::history::{Agent, Kind, Tool};
use serde_json::Value;

use super::rows::{Line, Part, failure, timestamp};
use crate::transcript::entries::Source;
use crate::transcript::reader::{Reader, note};
use crate::transcript::record::{IMAGE_MARK, tool_input_led_by, with_marks, words};

const TELLING_FIELDS: [&str; 6] = ["command", "filePath", "pattern", "url", "query", "description"];

/// Returns whether the line is OpenCode's.
pub fn read(reader: &mut Reader, line: &Line<'_>) -> bool {
    match line.opencode.word() {
        "session" => {
            reader.facts.id = line.id.owned();
            reader.facts.parent = line.parent.owned();
            if line.has_unknown_rows.is_true() {
                let source = Source { id: line.id.word(), timestamp: &timestamp(line.created) };
                reader.warn_of_format(Agent::OpenCode, source);
            }
        }
        "message" => take_message(reader, line),
        _ => return false,
    }
    note(&mut reader.facts.cwd, line.directory);
    true
}

fn take_message(reader: &mut Reader, line: &Line<'_>) {
    let last_before = reader.cursor.chain.last;
    // A fork's copy of a message has a new id, but the same time.
    let source = Source { id: line.info.time.created.json(), timestamp: &timestamp(line.info.time.created) };
    if line.info.role.word() == "user" {
        let marks = line.parts.iter().filter_map(attachment_mark);
        reader.say(Kind::User, source, &with_marks(said(&line.parts).into(), marks));
    } else {
        take_answer(reader, source, line);
    }
    reader.cursor.chain.link(line.id.word(), last_before);
    if let Some(compaction) = line.parts.iter().find(|part| part.kind.word() == "compaction") {
        let kept = reader.cursor.chain.span(compaction.tail_start_id.word(), line.id.word());
        reader.cursor.kept = kept.into_iter().collect();
    }
}

fn take_answer(reader: &mut Reader, source: Source<'_>, line: &Line<'_>) {
    let error: Value = line.info.error.parse().unwrap_or_default();
    if let Some(command) = typed_command(line).filter(|_| error.is_null()) {
        reader.say(Kind::User, source, &format!("!{command}"));
    } else if !line.info.summary.is_true() {
        for part in &line.parts {
            reader.say(Kind::Assistant, source, &said(std::slice::from_ref(part)));
            take_tool(reader, source, part);
        }
    } else if error.is_null() {
        reader.say(Kind::Compaction, source, &said(&line.parts));
    }
    // An interrupt is no failure.
    if !error.is_null() && error["name"] != "MessageAbortedError" {
        reader.say(Kind::Failure, source, &failure(&error));
    }
}

/// A command that the person ran with `!` is stored as an answer that ended, but that no model finished.
fn typed_command(line: &Line<'_>) -> Option<String> {
    let [part] = &line.parts[..] else { return None };
    let has_ended = line.info.time.completed.parse::<i64>().is_some();
    let input: Value =
        part.state.as_ref().filter(|_| has_ended && line.info.finish.word().is_empty())?.input.parse()?;
    input["command"].as_str().map(str::to_owned)
}

/// Returns the words of these parts, less those that OpenCode or a plugin added.
fn said(parts: &[Part<'_>]) -> String {
    let own = parts.iter().filter(|part| !part.synthetic.is_true());
    own.filter_map(|part| part.text.text().or(part.prompt.text())).collect::<Vec<_>>().join("\n\n")
}

/// Any other file is named in the prompt's own words.
fn attachment_mark(part: &Part<'_>) -> Option<&'static str> {
    match part.mime.word() {
        "application/pdf" => Some("[Document]"),
        mime => mime.starts_with("image/").then_some(IMAGE_MARK),
    }
}

fn take_tool(reader: &mut Reader, source: Source<'_>, part: &Part<'_>) {
    let Some(state) = &part.state else { return };
    let call_id = part.call_id.word();
    reader.use_tool(Kind::ToolCall, Source { timestamp: &timestamp(state.time.start), ..source }, || {
        let tool = Tool { call_id: call_id.into(), name: part.tool.owned(), failed: false };
        (tool_input_led_by(state.input.json(), &TELLING_FIELDS), tool)
    });
    let (output, failed) = match state.status.word() {
        // A command that fails is completed all the same.
        "completed" => (state.output, state.exit_code().is_some_and(|code| code != 0)),
        "error" => (state.error, true),
        _ => return,
    };
    reader.use_tool(Kind::ToolResult, Source { timestamp: &timestamp(state.time.end), ..source }, || {
        (words(output).into_owned(), Tool { call_id: call_id.into(), name: None, failed })
    });
}
