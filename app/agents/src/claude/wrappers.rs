//! Taking off what Claude Code wraps around the words of a turn or a summary.

use crate::transcript::record::inside;
use std::borrow::Cow;

/// Context that the agent or an editor puts inside a prompt.
const INJECTED: [&str; 4] = ["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"];

/// How the `user` records open that nobody typed.
const NOT_PROMPTS: [&str; 7] = [
    "<local-command-",
    "<task-notification>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-prompt-submit-hook>",
    "<system-reminder>",
    "[Request interrupted by user",
];

/// Commands that only work the program. Older versions do not mark their records as local.
const LOCAL_COMMANDS: [&str; 16] = [
    "/add-dir",
    "/clear",
    "/compact",
    "/config",
    "/context",
    "/cost",
    "/effort",
    "/exit",
    "/login",
    "/mcp",
    "/model",
    "/permissions",
    "/rename",
    "/resume",
    "/status",
    "/usage",
];
/// Local commands whose arguments go to the model as a request.
const REQUESTING_COMMANDS: [&str; 2] = ["/goal", "/plan"];

/// The tags around another agent's message, each with the attribute that names that agent.
const ENVELOPES: [(&str, &str); 4] = [
    ("teammate-message", "teammate_id"),
    ("cross-session-message", "from"),
    ("agent-message", "from"),
    ("channel", "source"),
];
/// How the line opens that may stand before those.
const BEFORE_ENVELOPES: [&str; 2] =
    ["Another Claude session sent a message", "A peer session sent a message"];

/// How the paragraphs open that Claude Code puts after a summary.
const AFTER_SUMMARY: [&str; 5] = [
    "If you need specific details from before compaction",
    "The messages after this summary",
    "Recent messages are preserved verbatim",
    "Please continue the conversation from where",
    "Continue the conversation from where",
];

/// Returns what a person typed. `is_local` says that the record was not written as a request to the model.
pub fn prompt(text: &str, is_local: bool) -> Cow<'_, str> {
    let text = without_reminders(text);
    let opening = text.trim_start();
    if opening.starts_with("<command-") {
        command(opening, is_local).unwrap_or_default().into()
    } else if opening.starts_with("<bash-input>") {
        format!("!{}", inside(opening, "bash-input").unwrap_or_default()).into()
    } else if NOT_PROMPTS.iter().any(|start| opening.starts_with(start)) {
        "".into()
    } else {
        text
    }
}

/// Returns a slash command as it was typed, unless it asked nothing of the model.
fn command(text: &str, is_local: bool) -> Option<String> {
    let (tags, _) = text.split_once("<command-args>").unwrap_or((text, ""));
    let name = format!("/{}", inside(tags, "command-name")?.trim().trim_start_matches('/'));
    let arguments = inside(text, "command-args").unwrap_or_default();
    let is_request = REQUESTING_COMMANDS.contains(&name.as_str()) && !arguments.is_empty();
    let is_local = is_local || LOCAL_COMMANDS.contains(&name.as_str());
    (is_request || !is_local).then(|| format!("{name} {arguments}"))
}

/// Returns the other agents' messages that a prompt consists of, each with its sender if that is named.
pub fn relayed(text: &str) -> Vec<(Option<&str>, &str)> {
    let mut rest = text.trim_start();
    let is_announced = BEFORE_ENVELOPES.iter().any(|start| rest.starts_with(start));
    if is_announced {
        rest = rest.split_once('\n').map_or("", |(_, after)| after.trim_start());
    }
    let mut messages = Vec::new();
    while let Some((sender, words, after)) = first_envelope(rest) {
        messages.push((Some(sender), words));
        rest = after.trim_start();
    }
    if is_announced && messages.is_empty() {
        messages.push((None, rest));
    }
    messages
}

/// Returns the sender and the words of the envelope that the text opens with, and what follows it.
fn first_envelope(text: &str) -> Option<(&str, &str, &str)> {
    let tagged = text.strip_prefix('<')?;
    let (tag, attribute) = ENVELOPES.iter().find(|(tag, _)| tagged.starts_with(tag))?;
    let (attributes, rest) = tagged.split_once('>')?;
    let (words, after) = rest.split_once(&format!("</{tag}>"))?;
    let (sender, _) = attributes.split_once(&format!(" {attribute}=\""))?.1.split_once('"')?;
    Some((sender, words, after))
}

pub fn is_clear(text: &str) -> bool {
    text.trim_start().starts_with("<command-") && text.contains("<command-name>/clear</command-name>")
}

pub fn without_reminders(text: &str) -> Cow<'_, str> {
    if text.contains("</") {
        INJECTED.iter().fold(text.into(), |text, tag| without_spans(text, tag))
    } else {
        text.into()
    }
}

/// A tag that is never closed is someone talking about it, and stays.
fn without_spans<'a>(text: Cow<'a, str>, tag: &str) -> Cow<'a, str> {
    if !text.contains(tag) {
        return text;
    }
    let open = format!("<{tag}>");
    let close = format!("</{tag}>");
    let mut kept = String::new();
    let mut rest = &*text;
    while let Some((before, inside)) = rest.split_once(&open)
        && let Some((_, after)) = inside.split_once(&close)
    {
        kept += before;
        rest = after;
    }
    (kept + rest).into()
}

pub fn summary(text: &str) -> String {
    let text = without_reminders(text);
    let mut summary = text.trim_start();
    if summary.starts_with("This session is being continued") {
        let after_opening = summary.split_once('\n').map_or("", |(_, rest)| rest);
        summary = summary.split_once("\nSummary:").map_or(after_opening, |(_, rest)| rest);
    }
    let end = AFTER_SUMMARY.iter().filter_map(|start| summary.rfind(&format!("\n{start}"))).min();
    summary[..end.unwrap_or(summary.len())].to_owned()
}
