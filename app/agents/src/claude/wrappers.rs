//! Taking off what Claude Code wraps around the words of a turn or a summary.

use std::borrow::Cow;

/// Context that the agent or an editor puts inside a prompt.
const INJECTED: [&str; 3] = ["system-reminder", "ide_opened_file", "ide_selection"];

/// How the `user` records open that nobody typed.
const NOT_PROMPTS: [&str; 8] = [
    "<local-command-",
    "<task-notification>",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-prompt-submit-hook>",
    "<system-reminder>",
    "[Request interrupted by user",
];

/// How the paragraphs open that Claude Code puts after a summary.
const AFTER_SUMMARY: [&str; 5] = [
    "If you need specific details from before compaction",
    "The messages after this summary",
    "Recent messages are preserved verbatim",
    "Please continue the conversation from where",
    "Continue the conversation from where",
];

/// What a person typed. Of a command, that is its arguments.
pub fn prompt(text: &str) -> Cow<'_, str> {
    let text = without_reminders(text);
    let opening = text.trim_start();
    if opening.starts_with("<command-") {
        let arguments =
            text.split_once("<command-args>").and_then(|(_, rest)| rest.rsplit_once("</command-args>"));
        return arguments.map(|(arguments, _)| arguments.to_owned()).unwrap_or_default().into();
    }
    if NOT_PROMPTS.iter().any(|start| opening.starts_with(start)) { "".into() } else { text }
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
