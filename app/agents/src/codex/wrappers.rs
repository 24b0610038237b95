//! Taking off what Codex and its editors wrap around a prompt, a summary or a tool's output.

use serde_json::Value;

use crate::transcript::record::inside;

/// The lines after which an editor puts what was typed.
const REQUEST_HEADINGS: [&str; 2] = ["## My request for Codex:", "## My request:"];
/// How the output opens of a call that could not be carried out.
const FAILURES: [&str; 4] =
    ["apply_patch verification failed", "exec_command failed", "execution error", "failed in sandbox"];

/// Returns what a person typed, without the open tabs and selections that an editor puts before it.
pub fn prompt(text: &str) -> &str {
    // An editor's context opens with a heading. Elsewhere, someone is only talking about these lines.
    if !text.trim_start().starts_with('#') {
        return text;
    }
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        offset += line.len();
        if REQUEST_HEADINGS.contains(&line.trim()) {
            return &text[offset..];
        }
    }
    text
}

/// Returns the sender and the words of a prompt that another of Codex's threads wrote.
pub fn relayed(text: &str) -> Option<(Option<&str>, &str)> {
    let envelope = text.trim_start().strip_prefix("<codex_delegation>")?;
    Some((inside(envelope, "source_thread_id"), inside(envelope, "input")?))
}

/// Returns a command that the person ran with `!`, as it was typed.
pub fn shell_command(text: &str) -> Option<String> {
    let (request, _) = text.strip_prefix("<user_shell_command>")?.split_once("<result>")?;
    Some(format!("!{}", inside(request, "command")?.trim()))
}

/// Returns the summary without the sentence that Codex puts before it.
pub fn summary(text: &str) -> &str {
    if text.starts_with("Another language model started") {
        text.split_once('\n').map_or("", |(_, summary)| summary)
    } else {
        text
    }
}

/// Says whether a tool's output reports a failure. The command's own words, after `Output:`, are not believed.
pub fn reports_failure(output: &str) -> bool {
    if output.starts_with("{\"output\":") {
        let fields: Value = serde_json::from_str(output).unwrap_or_default();
        return fields["metadata"]["exit_code"].as_i64().is_some_and(|code| code != 0);
    }
    let header = output.split_once("\nOutput:").map_or("", |(header, _)| header);
    let exit_code = header
        .lines()
        .find_map(|line| line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: ")));
    exit_code.is_some_and(|code| code != "0") || FAILURES.iter().any(|start| output.starts_with(start))
}
