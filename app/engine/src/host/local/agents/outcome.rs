//! How a run ended, by what its agent printed. What it said is read from its transcript instead.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crewdeck_model::brief::mask;
use crewdeck_model::history::Agent;
use crewdeck_model::limits::{DENIALS_KEPT, TRANSCRIPT_LINE_BYTES};
use crewdeck_model::text::one_line;
use serde_json::Value;

use crate::host::RunEnd;

/// The id that Codex gives its session in its first event.
pub fn session(folder: &Path) -> Option<String> {
    events(folder).next()?["thread_id"].as_str().map(str::to_owned)
}

pub fn end(agent: Agent, folder: &Path) -> RunEnd {
    let (mut last_word, mut denied) = (None, Vec::new());
    for event in events(folder) {
        let (verdict, refusals) = if agent == Agent::Claude { of_claude(&event) } else { of_codex(&event) };
        last_word = verdict.or(last_word);
        denied.extend(refusals.iter().map(|refusal| tidy(refusal)).take(DENIALS_KEPT - denied.len()));
    }
    let complaint = |how: &str| {
        let printed = lines(&folder.join("err")).filter(|line| !line.trim().is_empty()).last();
        format!("{} {how}. {}", agent.name(), printed.unwrap_or_default())
    };
    // There is no exit status when Crewdeck was restarted during the run.
    let error = match (last_word, fs::read_to_string(folder.join("exit")).ok()) {
        (Some(verdict), _) => verdict.err(),
        (None, Some(status)) => (!status.is_empty()).then(|| complaint(&format!("ended with {status}"))),
        (None, None) => Some(complaint("ended before its turn did")),
    };
    RunEnd { error: error.map(|error| tidy(&error)), denied }
}

/// The turn's verdict, if this event has one, and the calls that it says were refused.
type Told = (Option<Result<(), String>>, Vec<String>);

fn of_claude(event: &Value) -> Told {
    // With `verbose` in the user's settings, it prints a list of all events.
    let event = event.as_array().and_then(|events| events.last()).unwrap_or(event);
    let call = |denial: &Value| {
        let input = &denial["tool_input"];
        format!(
            "{} {}",
            text(&denial["tool_name"]),
            ["command", "file_path", "url"].map(|field| text(&input[field])).concat()
        )
    };
    let failure = || {
        event["result"].as_str().or(event["errors"][0].as_str()).unwrap_or("Claude Code failed.").to_owned()
    };
    (
        (event["type"] == "result").then(|| if event["is_error"] == true { Err(failure()) } else { Ok(()) }),
        event["permission_denials"].as_array().into_iter().flatten().map(call).collect(),
    )
}

fn of_codex(event: &Value) -> Told {
    let item = &event["item"];
    let refusal = match text(&item["type"]) {
        _ if event["type"] != "item.completed" => None,
        "command_execution" if item["status"] == "declined" => Some(text(&item["command"]).to_owned()),
        "mcp_tool_call" if text(&item["error"]["message"]).contains("approval") => {
            Some(format!("{} {}", text(&item["server"]), text(&item["tool"])))
        }
        _ => None,
    };
    let verdict = match text(&event["type"]) {
        "turn.completed" => Some(Ok(())),
        "turn.failed" => Some(Err(text(&event["error"]["message"]).to_owned())),
        _ => None,
    };
    (verdict, Vec::from_iter(refusal))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn tidy(text: &str) -> String {
    one_line(&mask(text).0, 300)
}

fn events(folder: &Path) -> impl Iterator<Item = Value> {
    lines(&folder.join("out")).filter_map(|line| serde_json::from_str(&line).ok())
}

/// A line over the limit comes in pieces.
fn lines(file: &Path) -> impl Iterator<Item = String> + use<> {
    let mut reader = File::open(file).ok().map(BufReader::new);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let read = reader.as_mut()?.take(TRANSCRIPT_LINE_BYTES as u64).read_until(b'\n', &mut line).ok()?;
        (read > 0).then(|| String::from_utf8_lossy(&line).into_owned())
    })
}
