//! Copilot's events. A subagent writes into its session's file, and its events are no part of the conversation.

use crewdeck_model::history::{Agent, Kind, Tool};

use crate::transcript::entries::Source;
use crate::transcript::json::Lazy;
use crate::transcript::reader::{Reader, note};
use crate::transcript::record::{IMAGE_MARK, shape, tool_input_led_by, with_marks, words};

/// The `version` of `session.start` that these shapes are from.
const KNOWN_VERSION: &str = "1";
const TELLING_FIELDS: [&str; 6] = ["command", "pattern", "path", "url", "query", "description"];

shape! {
    Event, "camelCase" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        id: Lazy<'a>,
        timestamp: Lazy<'a>,
        agent_id: Lazy<'a>,
        data: Lazy<'a>,
    }
}

shape! {
    Data, "camelCase" {
        session_id: Lazy<'a>,
        version: Lazy<'a>,
        context: Lazy<'a>,
        content: Lazy<'a>,
        source: Lazy<'a>,
        is_autopilot_continuation: Lazy<'a>,
        attachments: Lazy<'a>,
        tool_call_id: Lazy<'a>,
        tool_name: Lazy<'a>,
        arguments: Lazy<'a>,
        success: Lazy<'a>,
        result: Lazy<'a>,
        error: Lazy<'a>,
        shell_execution: Lazy<'a>,
        file_edits: Lazy<'a>,
        message: Lazy<'a>,
        summary: Lazy<'a>,
        summary_content: Lazy<'a>,
        usage: Lazy<'a>,
        compaction_tokens_used: Lazy<'a>,
    }
}

shape! {
    /// The fields of the small objects within an event's data.
    Detail, "camelCase" {
        cwd: Lazy<'a>,
        branch: Lazy<'a>,
        command: Lazy<'a>,
        content: Lazy<'a>,
        message: Lazy<'a>,
        exit_code: Lazy<'a>,
        path: Lazy<'a>,
        mime_type: Lazy<'a>,
    }
}

pub fn detail(value: Lazy<'_>) -> Detail<'_> {
    value.parse().unwrap_or_default()
}

impl Data<'_> {
    pub fn exit_code(&self) -> Option<i64> {
        detail(self.shell_execution).exit_code.parse()
    }

    /// Returns a tool's result, or why it has none.
    pub fn output(&self) -> String {
        detail(self.result).content.owned().or(detail(self.error).message.owned()).unwrap_or_default()
    }
}

pub fn read(reader: &mut Reader, event: &Event<'_>) -> serde_json::Result<bool> {
    let kind = event.kind.word();
    let is_copilots = kind.contains('.') && !event.data.json().is_empty();
    // These are most of a transcript's bytes.
    let is_noise = ["hook.", "model.", "system."].iter().any(|start| kind.starts_with(start));
    if !is_copilots || is_noise || !event.agent_id.word().is_empty() {
        return Ok(is_copilots);
    }
    let data: Data<'_> = serde_json::from_str(event.data.json())?;
    let source = Source { id: event.id.word(), timestamp: event.timestamp.word() };
    let call_id = data.tool_call_id.word();
    match kind {
        "session.start" => {
            reader.facts.id = data.session_id.owned();
            take_place(reader, data.context);
            if data.version.json() != KNOWN_VERSION {
                reader.warn_of_format(Agent::Copilot, source);
            }
        }
        "session.resume" => take_place(reader, data.context),
        "session.context_changed" => take_place(reader, event.data),
        "user.message" => take_prompt(reader, source, &data),
        "tool.user_requested" => {
            if let Some(command) = detail(data.arguments).command.text() {
                reader.say(Kind::User, source, &format!("!{command}"));
            }
        }
        "assistant.message" => reader.say(Kind::Assistant, source, &words(data.content)),
        "session.task_complete" => reader.say(Kind::Assistant, source, &words(data.summary)),
        "session.error" => reader.say(Kind::Failure, source, &words(data.message)),
        "session.compaction_complete" if data.success.is_true() => {
            reader.say(Kind::Compaction, source, &words(data.summary_content));
        }
        "tool.execution_start" => reader.use_tool(Kind::ToolCall, source, || {
            let input = data.arguments.text().unwrap_or(data.arguments.json().into());
            let tool = Tool { call_id: call_id.into(), name: data.tool_name.owned(), failed: false };
            (tool_input_led_by(&input, &TELLING_FIELDS), tool)
        }),
        "tool.execution_complete" => reader.use_tool(Kind::ToolResult, source, || {
            // A command that fails is a success to Copilot.
            let failed = !data.success.is_true() || data.exit_code().is_some_and(|code| code != 0);
            (data.output(), Tool { call_id: call_id.into(), name: None, failed })
        }),
        _ => {}
    }
    Ok(true)
}

fn take_place(reader: &mut Reader, context: Lazy<'_>) {
    let Detail { cwd, branch, .. } = detail(context);
    note(&mut reader.facts.cwd, cwd);
    note(&mut reader.facts.branch, branch);
}

/// What hooks and Copilot itself add to a prompt is in another field.
fn take_prompt(reader: &mut Reader, source: Source<'_>, prompt: &Data<'_>) {
    let origin = prompt.source.word();
    let text = words(prompt.content);
    if origin.starts_with("agent-") {
        reader.relay(source, None, &text);
    } else if !(origin.starts_with("skill-")
        || origin == "system"
        || prompt.is_autopilot_continuation.is_true())
    {
        let attachments: Vec<Detail<'_>> = prompt.attachments.parse().unwrap_or_default();
        let images = attachments.iter().filter(|attached| attached.mime_type.word().starts_with("image/"));
        reader.say(Kind::User, source, &with_marks(text, images.map(|_| IMAGE_MARK)));
    }
}
