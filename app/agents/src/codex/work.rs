//! What Codex's records say of tokens, commands and edits.

use std::collections::BTreeMap;

use crewdeck_model::cost::Tokens;
use serde_json::Value;

use crate::runs::text;
use crate::transcript::json::Lazy;
use crate::transcript::reader::checksum;
use crate::transcript::record::{shape, words};
use crate::work::{WorkReader, patched_files, rate_by_size};

const EXIT_HEADINGS: [&str; 2] = ["Process exited with code ", "Exit code: "];

shape! {
    Record, "snake_case" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        timestamp: Lazy<'a>,
        payload: Payload<'a>,
    }
}

shape! {
    Payload, "snake_case" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        id: Lazy<'a>,
        forked_from_id: Lazy<'a>,
        cwd: Lazy<'a>,
        model: Lazy<'a>,
        turn_id: Lazy<'a>,
        message: Lazy<'a>,
        response_id: Lazy<'a>,
        usage: Lazy<'a>,
        info: Lazy<'a>,
        call_id: Lazy<'a>,
        arguments: Lazy<'a>,
        input: Lazy<'a>,
        action: Lazy<'a>,
        output: Lazy<'a>,
        item: Item<'a>,
    }
}

shape! {
    Item, "snake_case" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        id: Lazy<'a>,
        status: Lazy<'a>,
        command: Lazy<'a>,
        aggregated_output: Lazy<'a>,
        exit_code: Lazy<'a>,
        changes: Lazy<'a>,
    }
}

pub fn read(line: &str, reader: &mut WorkReader<'_>) {
    let Ok(Record { kind, timestamp, payload }) = serde_json::from_str(line) else { return };
    reader.set_time(timestamp.word());
    match (kind.word(), payload.kind.word()) {
        ("session_meta" | "turn_context", _) => {
            // A fork that copies its ancestors has their records after its own, so this ends as the first of them.
            reader.set_note("session", payload.id.word());
            reader.set_note("session", payload.forked_from_id.word());
            for (name, value) in [("cwd", payload.cwd), ("model", payload.model), ("turn", payload.turn_id)] {
                reader.set_note(name, &value.text().unwrap_or_default());
            }
        }
        ("event_msg", "user_message") => {
            let prompts =
                checksum(format!("{} {}", reader.note("prompts"), payload.message.json()).as_bytes());
            reader.set_note("prompts", &prompts);
        }
        ("token_usage_record", _) => {
            reader.set_note("has_usage_records", "yes");
            let model = payload.model.owned().unwrap_or(reader.note("model").to_owned());
            add_response(
                reader,
                payload.response_id.word(),
                &model,
                &payload.usage.parse().unwrap_or_default(),
            );
        }
        // Where there are records of usage, these events repeat them.
        ("event_msg", "token_count") if reader.note("has_usage_records").is_empty() => {
            take_count(reader, &payload.info.parse().unwrap_or_default())
        }
        ("event_msg", "item_completed") => take_item(reader, &payload.item),
        ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
            take_call(reader, &payload)
        }
        ("response_item", "function_call_output" | "custom_tool_call_output") => {
            take_output(reader, &payload)
        }
        _ => {}
    }
}

/// Its count of input includes what was cached.
fn add_response(reader: &mut WorkReader<'_>, id: &str, model: &str, usage: &Value) {
    let count = |name: &str| usage[name].as_u64().unwrap_or_default();
    let (cache_read, cache_write) = (count("cached_input_tokens"), count("cache_write_input_tokens"));
    let input = count("input_tokens").saturating_sub(cache_read).saturating_sub(cache_write);
    let tokens =
        Tokens { input, output: count("output_tokens"), cache_read, cache_write, hour_cache_write: 0 };
    reader.add_response(id, model, rate_by_size(tokens), tokens, None);
}

/// Older versions give a response no id, and repeat its event. It is known by the running total that it brought
/// about, in its turn. Where turns have no id either, the first session and the prompts so far stand for that.
fn take_count(reader: &mut WorkReader<'_>, info: &Value) {
    let total = &info["total_token_usage"];
    let counts = format!("{} {}", total["input_tokens"], total["output_tokens"]);
    if total.is_null() || reader.note("total") == counts {
        return;
    }
    reader.set_note("total", &counts);
    let turn = match reader.note("turn") {
        "" => format!("{} {}", reader.note("session"), reader.note("prompts")),
        turn => turn.to_owned(),
    };
    let model = reader.note("model").to_owned();
    add_response(reader, &format!("{turn} {counts}"), &model, &info["last_token_usage"]);
}

/// Returns a command without the shell that Codex wraps it in.
fn command_line(command: &Value) -> String {
    let Some(words) = command.as_array() else { return text(command).to_owned() };
    match words.iter().map(text).collect::<Vec<_>>()[..] {
        [shell, "-lc" | "-c", line] if shell.ends_with("sh") => line.to_owned(),
        ref words => shell_words::join(words),
    }
}

fn take_call(reader: &mut WorkReader<'_>, call: &Payload<'_>) {
    let arguments = call.arguments.text().unwrap_or(call.action.json().into());
    let arguments: Value = serde_json::from_str(&arguments).unwrap_or_default();
    let fields = ["cmd", "command", "input"].map(|name| command_line(&arguments[name]));
    let line = call.input.owned().unwrap_or(fields.concat());
    if line.contains("*** Begin Patch") {
        let folder = arguments["workdir"].as_str().unwrap_or(reader.note("cwd")).to_owned();
        reader.begin_edit(call.call_id.word(), &folder, patched_files(&line));
    } else if call.input.word().is_empty() {
        reader.begin_command(call.call_id.word(), &line);
    }
}

/// An item says how a call ended, even if it ran on past its first output. Older versions write none.
fn take_item(reader: &mut WorkReader<'_>, item: &Item<'_>) {
    let id = item.id.word();
    match item.kind.word() {
        _ if item.status.word() == "declined" => reader.cancel(id),
        "CommandExecution" => {
            reader.begin_command(id, &command_line(&item.command.parse().unwrap_or_default()));
            reader.finish(id, &words(item.aggregated_output), item.exit_code.parse());
        }
        "FileChange" => {
            let changes: BTreeMap<String, Value> = item.changes.parse().unwrap_or_default();
            let path =
                |(path, change): (String, Value)| change["move_path"].as_str().map_or(path, str::to_owned);
            let folder = reader.note("cwd").to_owned();
            reader.begin_edit(id, &folder, changes.into_iter().map(path));
            reader.finish(id, "", (item.status.word() == "completed").then_some(0));
        }
        _ => {}
    }
}

fn take_output(reader: &mut WorkReader<'_>, result: &Payload<'_>) {
    let id = result.call_id.word();
    if !reader.awaited_calls().any(|awaited| awaited == id) {
        return;
    }
    let output = words(result.output);
    let wrapped: Value = serde_json::from_str(&output).unwrap_or_default();
    if let Some(code) = wrapped["metadata"]["exit_code"].as_i64() {
        reader.finish(id, text(&wrapped["output"]), Some(code));
    } else if let Some((heading, printed)) = output.split_once("\nOutput:") {
        let code =
            |line: &str| EXIT_HEADINGS.iter().find_map(|heading| line.strip_prefix(heading)?.parse().ok());
        reader.finish(id, printed, heading.lines().find_map(code));
    } else if output.starts_with("Success.") {
        reader.finish(id, &output, Some(0));
    } else {
        // Whatever ran has one of the forms above.
        reader.cancel(id);
    }
}
