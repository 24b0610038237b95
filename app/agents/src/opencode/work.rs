//! What a session's lines say of tokens, commands and edits.

use crewdeck_model::cost::{Tokens, nanos};
use serde_json::Value;

use super::rows::{Line, Message, Part, timestamp};
use crate::runs::text;
use crate::transcript::record::words;
use crate::work::{WorkReader, patched_files, rate_by_size};

pub fn read(line: &str, reader: &mut WorkReader<'_>) {
    let Ok(line) = serde_json::from_str::<Line<'_>>(line) else { return };
    if line.opencode.word() == "session" {
        reader.set_note("session", line.id.word());
        return;
    }
    reader.set_note("cwd", &words(line.directory));
    reader.set_time(&timestamp(line.info.time.created));
    add_response(reader, &line.info);
    for part in &line.parts {
        take_tool(reader, part);
    }
}

/// Its count of input leaves out what was cached, and its count of output leaves out reasoning.
fn add_response(reader: &mut WorkReader<'_>, message: &Message<'_>) {
    let usage: Value = message.tokens.parse().unwrap_or_default();
    let count = |value: &Value| value.as_u64().unwrap_or_default();
    let tokens = Tokens {
        input: count(&usage["input"]),
        output: count(&usage["output"]).saturating_add(count(&usage["reasoning"])),
        cache_read: count(&usage["cache"]["read"]),
        cache_write: count(&usage["cache"]["write"]),
        hour_cache_write: 0,
    };
    // A fork's copy has a new id, but the same times and counts.
    let id = format!("{} {} {usage}", message.time.created.json(), message.time.completed.json());
    // It records no cost under a subscription, or for a model whose price it does not know.
    let recorded = message.cost.parse::<f64>().filter(|dollars| *dollars > 0.0).map(nanos);
    reader.add_response(&id, &words(message.model), rate_by_size(tokens), tokens, recorded);
}

fn take_tool(reader: &mut WorkReader<'_>, part: &Part<'_>) {
    let Some(state) = part.state.as_ref().filter(|state| state.status.word() == "completed") else { return };
    let id = part.call_id.word();
    let input: Value = state.input.parse().unwrap_or_default();
    let folder = reader.note("cwd").to_owned();
    let mut exit_code = Some(0);
    reader.set_time(&timestamp(state.time.start));
    match part.tool.word() {
        "bash" => {
            reader.begin_command(id, text(&input["command"]));
            exit_code = state.exit_code();
        }
        "edit" | "write" | "multiedit" => {
            reader.begin_edit(id, &folder, [text(&input["filePath"]).to_owned()])
        }
        "apply_patch" => reader.begin_edit(id, &folder, patched_files(text(&input["patchText"]))),
        _ => return,
    }
    reader.set_time(&timestamp(state.time.end));
    reader.finish(id, &words(state.output), exit_code);
}
