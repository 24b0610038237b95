//! Claude Code's records.

use std::borrow::Cow;

use crewdeck_model::history::{Kind, Tool};
use crewdeck_model::limits::SELECTION;
use serde::Deserialize;

use super::wrappers;
use crate::transcript::entries::Source;
use crate::transcript::json::{Content, Lazy};
use crate::transcript::reader::{Reader, note};
use crate::transcript::record::{Block, attachment_mark, shape, tool_input, with_marks, words};

/// The kinds of [`Origin`] that mean another agent.
const AGENT_ORIGINS: [&str; 3] = ["peer", "coordinator", "channel"];

shape! {
    Record, "camelCase" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        timestamp: Lazy<'a>,
        uuid: Lazy<'a>,
        parent_uuid: Lazy<'a>,
        logical_parent_uuid: Lazy<'a>,
        subtype: Lazy<'a>,
        is_sidechain: Lazy<'a>,
        is_meta: Lazy<'a>,
        is_compact_summary: Lazy<'a>,
        is_api_error_message: Lazy<'a>,
        origin: Lazy<'a>,
        row_source: Lazy<'a>,
        session_id: Lazy<'a>,
        cwd: Lazy<'a>,
        git_branch: Lazy<'a>,
        message: Option<Message<'a>>,
        attachment: Option<Attachment<'a>>,
        compact_metadata: Lazy<'a>,
        custom_title: Lazy<'a>,
        ai_title: Lazy<'a>,
        pr_url: Lazy<'a>,
    }
}

shape! {
    Message, "snake_case" {
        model: Lazy<'a>,
        content: Content<'a, Block<'a>>,
    }
}

shape! {
    Attachment, "camelCase" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        prompt: Content<'a, Block<'a>>,
        origin: Lazy<'a>,
        command_mode: Lazy<'a>,
    }
}

shape! {
    /// Where a prompt came from. Older versions do not say.
    Origin, "camelCase" {
        kind: Lazy<'a>,
    }
}

shape! {
    PlanInput, "camelCase" {
        plan: Lazy<'a>,
    }
}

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

/// Returns whether the record is of a kind that is read.
pub fn read(reader: &mut Reader, record: &Record<'_>) -> bool {
    match record.kind.word() {
        "user" | "assistant" | "attachment" | "system" => read_message(reader, record),
        "custom-title" => note(&mut reader.facts.name, record.custom_title),
        "ai-title" => note(&mut reader.facts.title, record.ai_title),
        "pr-link" => {
            let urls = &mut reader.facts.pr_urls;
            let new = record.pr_url.owned().filter(|url| urls.len() < SELECTION && !urls.contains(url));
            urls.extend(new);
        }
        _ => return false,
    }
    true
}

fn read_message(reader: &mut Reader, record: &Record<'_>) {
    if record.is_sidechain.is_true() {
        // A subagent's own file has nothing else, and only its folder is of interest.
        if reader.facts.id.is_none() {
            note(&mut reader.facts.parent, record.session_id);
            note(&mut reader.facts.cwd, record.cwd);
        }
        return;
    }
    reader.facts.parent = None;
    note(&mut reader.facts.id, record.session_id);
    note(&mut reader.facts.cwd, record.cwd);
    note(&mut reader.facts.branch, record.git_branch);

    follow_parent(reader, record);
    let last_before = reader.cursor.chain.last;
    take_entries(reader, record);
    if !record.uuid.word().is_empty() {
        reader.cursor.chain.link(record.uuid.word(), last_before);
    }
}

/// A parent that was never written leaves the record after the last one.
fn follow_parent(reader: &mut Reader, record: &Record<'_>) {
    let chain = &mut reader.cursor.chain;
    let is_boundary = record.subtype.word() == "compact_boundary";
    // The records of a failed request hang off the prompt, beside the answer that its retry got.
    if !is_boundary && (record.kind.word() == "system" || record.is_api_error_message.is_true()) {
        return;
    }
    let parent = if is_boundary { record.logical_parent_uuid } else { record.parent_uuid };
    let starts_over = parent.json() == "null"
        && !is_boundary
        && !record.is_compact_summary.is_true()
        && !record.uuid.word().is_empty();
    if let Some(anchor) = chain.find(parent.word()).map(|node| node.anchor).or(starts_over.then_some(0)) {
        chain.go_to(anchor);
    }
    if is_boundary {
        reader.cursor.kept = match record.compact_metadata.parse().unwrap_or_default() {
            Compaction { preserved_messages: Some(listed), .. } => {
                listed.uuids.iter().take(SELECTION).filter_map(|id| chain.span(id, id)).collect()
            }
            Compaction { preserved_segment: Some(segment), .. } => {
                chain.span(&segment.head_uuid, &segment.tail_uuid).into_iter().collect::<Vec<_>>()
            }
            _ => Vec::new(),
        };
    }
}

fn take_entries(reader: &mut Reader, record: &Record<'_>) {
    let source = Source { id: record.uuid.word(), timestamp: record.timestamp.word() };
    if let Some(queued) = &record.attachment
        && (queued.kind.word(), queued.command_mode.word()) == ("queued_command", "prompt")
    {
        return take_prompt(reader, record, source, &queued.prompt, queued.origin);
    }
    let Some(message) = &record.message else { return };
    let content = &message.content;
    let is_aside = record.is_meta.is_true() || message.model.word() == "<synthetic>";
    let all_words = || joined(texts(content).iter().map(|text| wrappers::without_reminders(text)));

    take_tools(reader, Kind::ToolResult, "tool_result", blocks(content), source);
    match record.kind.word() {
        _ if record.is_compact_summary.is_true() => {
            reader.say(Kind::Compaction, source, &wrappers::summary(&texts(content).join("\n\n")));
        }
        _ if record.is_api_error_message.is_true() => reader.say(Kind::Failure, source, &all_words()),
        "user" => take_prompt(reader, record, source, content, record.origin),
        "assistant" if !is_aside => {
            reader.say(Kind::Assistant, source, &all_words());
            take_plans(reader, source, blocks(content));
        }
        _ => {}
    }
    take_tools(reader, Kind::ToolCall, "tool_use", blocks(content), source);
}

fn take_prompt(
    reader: &mut Reader,
    record: &Record<'_>,
    source: Source<'_>,
    content: &Content<'_, Block<'_>>,
    origin: Lazy<'_>,
) {
    let texts = texts(content);
    let origin = origin.parse::<Origin<'_>>().unwrap_or_default().kind.word();
    if origin != "human" {
        let whole = joined(texts.iter().map(|text| wrappers::without_reminders(text)));
        let mut relayed = wrappers::relayed(&whole);
        if relayed.is_empty() && AGENT_ORIGINS.contains(&origin) {
            relayed.push((None, &whole));
        }
        if !relayed.is_empty() {
            return relayed.into_iter().for_each(|(sender, words)| reader.relay(source, sender, words));
        }
    }
    if record.is_meta.is_true() {
        return;
    }
    reader.facts.was_cleared |=
        reader.cursor.chain.last == 0 && texts.iter().any(|text| wrappers::is_clear(text));
    let is_local = record.row_source.word() == "local";
    let typed = joined(texts.iter().map(|text| wrappers::prompt(text, is_local)));
    reader.say(
        Kind::User,
        source,
        &with_marks(typed.into(), blocks(content).iter().filter_map(attachment_mark)),
    );
}

/// The agent proposes a plan as a tool's input, and says it nowhere else.
fn take_plans(reader: &mut Reader, source: Source<'_>, blocks: &[Block<'_>]) {
    for call in blocks.iter().filter(|block| ["ExitPlanMode", "exit_plan_mode"].contains(&block.name.word()))
    {
        let plan = call.input.parse::<PlanInput<'_>>().and_then(|input| input.plan.text());
        reader.say(Kind::Assistant, source, &plan.unwrap_or_default());
    }
}

fn blocks<'a, 'b>(content: &'a Content<'b, Block<'b>>) -> &'a [Block<'b>] {
    match content {
        Content::Blocks(blocks) => blocks,
        Content::Text(_) | Content::Other => &[],
    }
}

fn texts<'a>(content: &'a Content<'_, Block<'_>>) -> Vec<Cow<'a, str>> {
    match content {
        Content::Text(text) => vec![text.as_ref().into()],
        Content::Blocks(blocks) => blocks
            .iter()
            .filter(|block| block.kind.word() == "text")
            .filter_map(|block| block.text.text())
            .collect(),
        Content::Other => Vec::new(),
    }
}

fn take_tools(reader: &mut Reader, kind: Kind, block_kind: &str, blocks: &[Block<'_>], source: Source<'_>) {
    for block in blocks.iter().filter(|block| block.kind.word() == block_kind) {
        reader.use_tool(kind, source, || {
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

fn joined<'a>(texts: impl Iterator<Item = Cow<'a, str>>) -> String {
    let texts = texts.filter(|text| !text.trim().is_empty());
    texts.reduce(|all, next| format!("{}\n\n{next}", all.trim_end()).into()).unwrap_or_default().into_owned()
}
