//! What Claude Code's records say of tokens, cost, commands and edits.

use std::collections::BTreeMap;

use crewdeck_model::cost::{Rate, Recorded, Spend, Tokens, nanos};
use crewdeck_model::limits::MESSAGE_ID_CHARS;
use crewdeck_model::text::one_line;
use crewdeck_model::{Time, TimeDelta};
use serde_json::Value;

use crate::transcript::json::{Content, Lazy};
use crate::transcript::record::{Block, shape, words};
use crate::work::WorkReader;

const EDITING_TOOLS: [&str; 4] = ["Edit", "MultiEdit", "NotebookEdit", "Write"];
/// An error that opens with one of these is of a command that never ran.
const REFUSALS: [&str; 8] = [
    "<tool_use_error>",
    "doesn't want to",
    "approval",
    "permission to use",
    "requested permissions",
    "permission for this",
    "hook error",
    "was blocked",
];
const REFUSAL_CHARS: usize = 300;
const MODELS_RECORDED: usize = 50;

shape! {
    Record, "camelCase" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        timestamp: Lazy<'a>,
        uuid: Lazy<'a>,
        session_id: Lazy<'a>,
        cwd: Lazy<'a>,
        forked_from: Lazy<'a>,
        message: Option<Message<'a>>,
        tool_use_result: Lazy<'a>,
        #[serde(rename = "costUSD")]
        cost: Lazy<'a>,
        start_time: Lazy<'a>,
        model_usage: Lazy<'a>,
        has_unknown_model_cost: Lazy<'a>,
    }
}

shape! {
    Message, "snake_case" {
        id: Lazy<'a>,
        model: Lazy<'a>,
        usage: Lazy<'a>,
        content: Content<'a, Block<'a>>,
    }
}

shape! {
    Input, "snake_case" {
        command: Lazy<'a>,
        file_path: Lazy<'a>,
        notebook_path: Lazy<'a>,
    }
}

shape! {
    Outcome, "camelCase" {
        interrupted: Lazy<'a>,
        background_task_id: Lazy<'a>,
        return_code_interpretation: Lazy<'a>,
    }
}

pub fn read(line: &str, reader: &mut WorkReader<'_>) {
    // Most of a transcript's bytes are the results of other tools.
    let is_a_result = line.contains("\"tool_use_id\"") && !line.contains("\"usage\"");
    if is_a_result && !reader.awaited_calls().any(|id| line.contains(id)) {
        return;
    }
    let Ok(record) = serde_json::from_str::<Record<'_>>(line) else { return };
    reader.set_time(record.timestamp.word());
    // For a model that it does not know, it writes a guess.
    if record.kind.word() == "cost-state" && !record.has_unknown_model_cost.is_true() {
        reader.batch.recorded = recorded(&record, reader.cursor.latest);
    }
    let Some(message) = &record.message else { return };
    reader.set_note("session", record.session_id.word());
    if record.kind.word() == "assistant" && message.model.word() != "<synthetic>" {
        // A copy keeps its original's time, and must lose to it.
        if !record.forked_from.json().is_empty() {
            reader.cursor.latest += TimeDelta::milliseconds(1);
        }
        take_usage(reader, &record, message);
    }
    let Content::Blocks(blocks) = &message.content else { return };
    for block in blocks {
        match block.kind.word() {
            "tool_use" => take_call(reader, &record, block),
            "tool_result" => take_result(reader, &record, block),
            _ => {}
        }
    }
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// A response has one record for each of its blocks, and each repeats its usage.
fn take_usage(reader: &mut WorkReader<'_>, record: &Record<'_>, message: &Message<'_>) {
    let usage: Value = message.usage.parse().unwrap_or_default();
    let tokens = Tokens {
        input: count(&usage["input_tokens"]),
        output: count(&usage["output_tokens"]),
        cache_read: count(&usage["cache_read_input_tokens"]),
        cache_write: count(&usage["cache_creation_input_tokens"]),
        hour_cache_write: count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]),
    };
    let rate = if usage["speed"] == "fast" { Rate::Fast } else { Rate::Standard };
    let id = message.id.text().unwrap_or(record.uuid.word().into());
    reader.add_response(
        &id,
        &message.model.text().unwrap_or_default(),
        rate,
        tokens,
        record.cost.parse().map(nanos),
    );
}

fn recorded(record: &Record<'_>, at: Time) -> Option<Recorded> {
    let total = |(model, usage): (String, Value)| Spend {
        model: one_line(&model, MESSAGE_ID_CHARS),
        rate: Rate::Standard,
        tokens: Tokens {
            input: count(&usage["inputTokens"]),
            output: count(&usage["outputTokens"]),
            cache_read: count(&usage["cacheReadInputTokens"]),
            cache_write: count(&usage["cacheCreationInputTokens"]),
            hour_cache_write: count(&usage["cacheCreationEphemeral1hInputTokens"]),
        },
        recorded: usage["costUSD"].as_f64().map(nanos),
        at,
    };
    let models: BTreeMap<String, Value> =
        record.model_usage.parse().filter(|models: &BTreeMap<_, _>| !models.is_empty())?;
    Some(Recorded {
        since: record.start_time.parse().and_then(Time::from_timestamp_millis),
        totals: models.into_iter().take(MODELS_RECORDED).map(total).collect(),
    })
}

fn take_call(reader: &mut WorkReader<'_>, record: &Record<'_>, call: &Block<'_>) {
    let input = || call.input.parse::<Input<'_>>().unwrap_or_default();
    if call.name.word() == "Bash" {
        reader.begin_command(call.id.word(), &input().command.text().unwrap_or_default());
    } else if EDITING_TOOLS.contains(&call.name.word()) {
        let input = input();
        let path = input.file_path.owned().or(input.notebook_path.owned());
        reader.begin_edit(call.id.word(), &record.cwd.text().unwrap_or_default(), path);
    }
}

/// No field has the exit code. A failure opens with it, and any other result that is final means 0.
fn take_result(reader: &mut WorkReader<'_>, record: &Record<'_>, result: &Block<'_>) {
    let id = result.tool_use_id.word();
    let output = words(result.content);
    if !result.is_error.is_true() {
        let outcome: Outcome<'_> = record.tool_use_result.parse().unwrap_or_default();
        let is_final = !outcome.interrupted.is_true()
            && outcome.background_task_id.word().is_empty()
            && outcome.return_code_interpretation.word().is_empty()
            && !output.starts_with("Command running in background");
        return reader.finish(id, &output, is_final.then_some(0));
    }
    let (first_line, rest) = output.split_once('\n').unwrap_or((&output, ""));
    let opening = one_line(&output, REFUSAL_CHARS).to_lowercase();
    match first_line.strip_prefix("Exit code ").and_then(|code| code.trim().parse().ok()) {
        Some(code) => reader.finish(id, rest, Some(code)),
        None if REFUSALS.iter().any(|phrase| opening.contains(phrase)) => reader.cancel(id),
        None => reader.finish(id, &output, None),
    }
}
