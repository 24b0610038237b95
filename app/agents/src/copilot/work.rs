//! What Copilot's events say of tokens, commands and edits.

use crewdeck_model::cost::Tokens;
use serde_json::Value;

use super::records::{Data, Detail, Event, detail};
use crate::runs::text;
use crate::transcript::json::Lazy;
use crate::work::{WorkReader, rate_by_size};

/// Copilot ends a command's output with a line of its own, which begins like this.
const TRAILER: &str = "<shellId: ";

pub fn read(line: &str, reader: &mut WorkReader<'_>) {
    let Ok(event) = serde_json::from_str::<Event<'_>>(line) else { return };
    reader.set_time(event.timestamp.word());
    let data = || event.data.parse::<Data<'_>>().unwrap_or_default();
    match event.kind.word() {
        "session.start" => reader.set_note("session", data().session_id.word()),
        "session.usage_record" => add_response(reader, event.id.word(), data().usage),
        // No record of usage is written for this call.
        "session.compaction_complete" => add_response(reader, event.id.word(), data().compaction_tokens_used),
        "tool.execution_start" | "tool.user_requested" => {
            let call = data();
            if let Some(command) = detail(call.arguments).command.text() {
                reader.begin_command(call.tool_call_id.word(), &command);
            }
        }
        "tool.execution_complete" => take_result(reader, &data()),
        _ => {}
    }
}

/// Its count of input includes what was cached. Its `cost` counts requests against a plan, and is no price.
fn add_response(reader: &mut WorkReader<'_>, id: &str, usage: Lazy<'_>) {
    let usage: Value = usage.parse().unwrap_or_default();
    let count = |name: &str| usage[name].as_u64().unwrap_or_default();
    let (cache_read, cache_write) = (count("cacheReadTokens"), count("cacheWriteTokens"));
    let input = count("inputTokens").saturating_sub(cache_read).saturating_sub(cache_write);
    let tokens =
        Tokens { input, output: count("outputTokens"), cache_read, cache_write, hour_cache_write: 0 };
    // It writes `claude-sonnet-4.5` where the model's maker has `claude-sonnet-4-5`.
    let model = text(&usage["model"]);
    let model = if model.starts_with("claude-") { model.replace('.', "-") } else { model.to_owned() };
    reader.add_response(id, &model, rate_by_size(tokens), tokens, None);
}

fn take_result(reader: &mut WorkReader<'_>, result: &Data<'_>) {
    let id = result.tool_call_id.word();
    if !result.success.is_true() {
        return reader.cancel(id);
    }
    if reader.awaited_calls().any(|awaited| awaited == id) {
        let output = result.output();
        let printed = output.rsplit_once(TRAILER).map_or(output.as_str(), |(printed, _)| printed);
        reader.finish(id, printed, result.exit_code());
    }
    let edits: Vec<Detail<'_>> = result.file_edits.parse().unwrap_or_default();
    reader.begin_edit(id, "/", edits.iter().filter_map(|edit| edit.path.owned()));
    reader.finish(id, "", Some(0));
}
