//! History as AG-UI's messages and events. Its client refuses nulls where a field is optional.

use crewdeck_api::Pr;
use crewdeck_engine::history::{Message, ToolUse};
use crewdeck_engine::runs::Run;
use crewdeck_model::history::Kind;
use crewdeck_model::pr::PullRequest;
use serde_json::{Value, json};

const PR_CARD: &str = "pull_request";

pub fn of(kind: &str, mut fields: Value) -> Value {
    fields["type"] = kind.into();
    fields
}

/// The client adds what it lacks at the end, whatever a snapshot's order. So unless it holds the start
/// of the history, it is emptied first.
pub fn snapshots(history: &[Message], held: &[String], pr: Option<&PullRequest>) -> Vec<Value> {
    let all: Vec<_> = history.iter().flat_map(|message| as_messages(message, pr)).collect();
    let spoken = all.iter().filter(|message| message["role"] != "activity");
    let is_in_order = spoken.zip(held).all(|(message, id)| message["id"] == id.as_str());
    let snapshot = |messages| of("MESSAGES_SNAPSHOT", json!({ "messages": messages }));
    (!is_in_order).then(|| snapshot(Vec::new())).into_iter().chain([snapshot(all)]).collect()
}

fn as_messages(message: &Message, pr: Option<&PullRequest>) -> Vec<Value> {
    let Message { id, kind, text, tool, .. } = message;
    match (tool, pr.filter(|pr| pr.id.as_str() == id.as_str())) {
        (Some(tool), _) => {
            let call = json!({ "id": id, "type": "function", "function": { "name": name(tool), "arguments": arguments(tool) } });
            vec![
                json!({ "id": format!("{id}-call"), "role": "assistant", "toolCalls": [call] }),
                json!({ "id": id, "role": "tool", "toolCallId": id, "content": text }),
            ]
        }
        (_, Some(pr)) => vec![
            json!({ "id": id, "role": "activity", "activityType": PR_CARD, "content": Pr::from(pr.clone()) }),
        ],
        _ if kind.is_turn() => vec![json!({ "id": id, "role": kind, "content": text })],
        _ => vec![
            json!({ "id": id, "role": "activity", "activityType": activity_type(*kind), "content": { "text": text } }),
        ],
    }
}

/// A call comes with its result, so a run that is stopped leaves none open.
pub fn live(message: &Message) -> Vec<Value> {
    let Message { id, kind, text, tool, .. } = message;
    match tool {
        Some(tool) => vec![
            of(
                "TOOL_CALL_START",
                json!({ "toolCallId": id, "toolCallName": name(tool), "parentMessageId": format!("{id}-call") }),
            ),
            of("TOOL_CALL_ARGS", json!({ "toolCallId": id, "delta": arguments(tool) })),
            of("TOOL_CALL_END", json!({ "toolCallId": id })),
            of(
                "TOOL_CALL_RESULT",
                json!({ "messageId": id, "toolCallId": id, "role": "tool", "content": text }),
            ),
        ],
        None if kind.is_turn() => vec![
            of("TEXT_MESSAGE_START", json!({ "messageId": id, "role": kind })),
            of("TEXT_MESSAGE_CONTENT", json!({ "messageId": id, "delta": text })),
            of("TEXT_MESSAGE_END", json!({ "messageId": id })),
        ],
        None => vec![activity(id.as_str(), activity_type(*kind), json!({ "text": text }))],
    }
}

pub fn card(pr: &PullRequest) -> Value {
    activity(pr.id.as_str(), PR_CARD, json!(Pr::from(pr.clone())))
}

pub fn denials(run: &Run) -> Option<Value> {
    (!run.denied().is_empty()).then(|| activity(run.id.as_str(), "denied", json!({ "calls": run.denied() })))
}

fn activity(id: &str, kind: &str, content: Value) -> Value {
    of("ACTIVITY_SNAPSHOT", json!({ "messageId": id, "activityType": kind, "content": content }))
}

fn activity_type(kind: Kind) -> &'static str {
    if kind == Kind::Compaction { "compaction" } else { "notice" }
}

fn name(tool: &ToolUse) -> &str {
    tool.name.as_deref().unwrap_or("tool")
}

/// History keeps a call's input as text for people, not as its JSON.
fn arguments(tool: &ToolUse) -> String {
    json!({ "input": tool.input }).to_string()
}
