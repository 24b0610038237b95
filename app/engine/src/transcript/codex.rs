//! Codex's records, old and new. Each turn is written twice, and only its event is read: the twin
//! response item cannot be told from injected context.

use crewdeck_model::history::{Kind, Tool};
use serde_json::Value;

use super::reader::{Reader, Source, note};
use super::record::{Payload, Record, tool_input, words};
use super::wrappers;

impl Reader {
    pub fn codex(&mut self, record: &Record<'_>, payload: &Payload<'_>) {
        // The old format has no ids. A record's time is as good, since a copy of it keeps that too.
        let source = Source { id: record.timestamp, timestamp: record.timestamp };
        let tool =
            || Tool { call_id: payload.call_id.word().into(), name: payload.name.owned(), failed: false };
        match (record.kind.word(), payload.kind.word()) {
            ("session_meta", _) if self.facts.id.is_none() => self.take_meta(payload),
            ("turn_context", _) => note(&mut self.facts.cwd, payload.cwd),
            ("event_msg", "user_message") => self.say(Kind::User, source, &words(payload.message)),
            ("event_msg", "agent_message") => self.say(Kind::Assistant, source, &words(payload.message)),
            ("event_msg", "item_completed") => {
                let Some(item) = &payload.item else { return };
                let source = Source { id: item.id, ..source };
                match item.kind.word() {
                    "UserMessage" => self.say(Kind::User, source, &words(item.content)),
                    "AgentMessage" => self.say(Kind::Assistant, source, &words(item.content)),
                    _ => {}
                }
            }
            ("event_msg", "thread_rolled_back") => {
                self.cursor.chain.roll_back(payload.num_turns.parse().unwrap_or_default());
                self.mark_rewind(Kind::User, source);
            }
            ("compacted", _) => {
                self.say(Kind::Compaction, source, wrappers::codex_summary(&words(payload.message)))
            }
            ("response_item", "function_call" | "custom_tool_call" | "local_shell_call") => {
                self.use_tool(Kind::ToolCall, source, || {
                    let input = payload.arguments.text().or_else(|| payload.input.text());
                    (tool_input(input.as_deref().unwrap_or(payload.action.json())), tool())
                });
            }
            ("response_item", "function_call_output" | "custom_tool_call_output") => {
                self.use_tool(Kind::ToolResult, source, || (words(payload.output).into_owned(), tool()));
            }
            _ => {}
        }
    }

    fn take_meta(&mut self, meta: &Payload<'_>) {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let (git, source): (Value, Value) =
            (meta.git.parse().unwrap_or_default(), meta.source.parse().unwrap_or_default());
        self.facts.id = meta.id.owned();
        self.facts.cwd = meta.cwd.owned();
        self.facts.branch = text(&git["branch"]);
        self.facts.parent = source
            .get("subagent")
            .map(|subagent| text(&subagent["thread_spawn"]["parent_thread_id"]).unwrap_or_default());
    }
}
