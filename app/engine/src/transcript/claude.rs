//! Claude Code's records.

use std::borrow::Cow;

use crewdeck_model::history::{Kind, Tool};
use crewdeck_model::limits::SELECTION;
use serde::Deserialize;

use super::json::Content;
use super::reader::{Reader, Source, note};
use super::record::{Block, Record, tool_input, words};
use super::wrappers;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Compaction {
    preserved_messages: Option<Listed>,
    preserved_segment: Option<Segment>,
}

#[derive(Deserialize)]
struct Listed {
    uuids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Segment {
    head_uuid: String,
    tail_uuid: String,
}

impl Reader {
    pub fn claude(&mut self, record: &Record<'_>) {
        match record.kind.word() {
            "user" | "assistant" | "attachment" | "system" => self.linked(record),
            "custom-title" => note(&mut self.facts.name, record.custom_title),
            "ai-title" => note(&mut self.facts.title, record.ai_title),
            "pr-link" => {
                let urls = &mut self.facts.pr_urls;
                let new = record.pr_url.owned().filter(|url| urls.len() < SELECTION && !urls.contains(url));
                urls.extend(new);
            }
            _ => {}
        }
    }

    fn linked(&mut self, record: &Record<'_>) {
        if record.is_sidechain.is_true() {
            // A subagent's own file has nothing else, and only its folder is of interest.
            if self.facts.id.is_none() {
                note(&mut self.facts.parent, record.session_id);
                note(&mut self.facts.cwd, record.cwd);
            }
            return;
        }
        self.facts.parent = None;
        note(&mut self.facts.id, record.session_id);
        note(&mut self.facts.cwd, record.cwd);
        note(&mut self.facts.branch, record.git_branch);

        self.follow_parent(record);
        let last_before = self.cursor.chain.last;
        self.take_entries(record);
        if !record.uuid.word().is_empty() {
            self.cursor.chain.link(record.uuid.word(), last_before);
        }
    }

    /// A parent that was never written leaves the record after the last one.
    fn follow_parent(&mut self, record: &Record<'_>) {
        let (chain, is_boundary) = (&mut self.cursor.chain, record.subtype.word() == "compact_boundary");
        let parent = if is_boundary { record.logical_parent_uuid } else { record.parent_uuid };
        let starts_over = parent.json() == "null"
            && !is_boundary
            && !record.is_compact_summary.is_true()
            && !record.uuid.word().is_empty();
        if let Some(anchor) = chain.find(parent.word()).map(|link| link.anchor).or(starts_over.then_some(0)) {
            chain.go_to(anchor);
        }
        if is_boundary {
            self.cursor.kept = match record.compact_metadata.parse().unwrap_or_default() {
                Compaction { preserved_messages: Some(listed), .. } => {
                    listed.uuids.iter().take(SELECTION).filter_map(|id| chain.span(id, id)).collect()
                }
                Compaction { preserved_segment: Some(segment), .. } => {
                    Vec::from_iter(chain.span(&segment.head_uuid, &segment.tail_uuid))
                }
                _ => Vec::new(),
            };
        }
    }

    fn take_entries(&mut self, record: &Record<'_>) {
        let source = Source { id: record.uuid, timestamp: record.timestamp };
        if let Some(queued) = &record.attachment
            && (queued.kind.word(), queued.command_mode.word()) == ("queued_command", "prompt")
        {
            let text = words(queued.prompt);
            return self.say(Kind::User, source, &wrappers::prompt(&text));
        }
        let Some(message) = &record.message else { return };
        let (mut texts, blocks): (Vec<Cow<'_, str>>, &[Block<'_>]) = match &message.content {
            Content::Text(text) => (vec![text.as_ref().into()], &[]),
            Content::Blocks(blocks) => (Vec::new(), blocks),
            Content::Other => return,
        };
        texts.extend(
            blocks.iter().filter(|block| block.kind.word() == "text").filter_map(|block| block.text.text()),
        );
        let is_aside = record.is_meta.is_true()
            || record.is_api_error_message.is_true()
            || message.model.word() == "<synthetic>";

        self.take_tools(Kind::ToolResult, "tool_result", blocks, source);
        match record.kind.word() {
            _ if record.is_compact_summary.is_true() => {
                self.say(Kind::Compaction, source, &wrappers::claude_summary(&texts.join("\n\n")));
            }
            _ if is_aside => {}
            "user" => {
                self.facts.was_cleared |=
                    self.cursor.chain.last == 0 && texts.iter().any(|text| wrappers::is_clear(text));
                self.say(Kind::User, source, &joined(&texts, wrappers::prompt));
            }
            "assistant" => self.say(Kind::Assistant, source, &joined(&texts, wrappers::without_reminders)),
            _ => {}
        }
        self.take_tools(Kind::ToolCall, "tool_use", blocks, source);
    }

    fn take_tools(&mut self, kind: Kind, block_kind: &str, blocks: &[Block<'_>], source: Source<'_>) {
        for block in blocks.iter().filter(|block| block.kind.word() == block_kind) {
            self.use_tool(kind, source, || {
                let (text, id) = match kind {
                    Kind::ToolCall => (tool_input(block.input.json()), block.id),
                    _ => (wrappers::without_reminders(&words(block.content)).into_owned(), block.tool_use_id),
                };
                (
                    text,
                    Tool {
                        call_id: id.word().into(),
                        name: block.name.owned(),
                        failed: block.is_error.is_true(),
                    },
                )
            });
        }
    }
}

fn joined<'a>(texts: &'a [Cow<'_, str>], clean: fn(&'a str) -> Cow<'a, str>) -> Cow<'a, str> {
    let cleaned = texts.iter().map(|text| clean(text)).filter(|text| !text.trim().is_empty());
    cleaned.reduce(|all, next| format!("{}\n\n{next}", all.trim_end()).into()).unwrap_or_default()
}
