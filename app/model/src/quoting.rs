//! Quoting other people's words for an agent, so that they read as data.

use crate::agent::MARK;
use crate::brief::redact;
use crate::text::visible;

/// Tags in which the agents wrap a hook's text. A closing one inside it could pass for its end.
const WRAPPERS: [&str; 3] = ["system-reminder", "task-notification", "hook_prompt"];

/// Every line has the mark, so none can pass for Crewdeck's own words. Secrets are masked.
pub fn prefixed(mark: &str, text: &str) -> String {
    let mut text = visible(&redact(text)).replace(MARK, &MARK.replace(':', "\\:"));
    for tag in WRAPPERS {
        text = text
            .replace(&format!("<{tag}"), &format!("<\\{tag}"))
            .replace(&format!("</{tag}"), &format!("<\\/{tag}"));
    }
    text.split(['\n', '\u{2028}', '\u{2029}']).map(|line| format!("{mark} {line}\n")).collect()
}

/// Claude Code would attach the file that a word such as `@~/.ssh/config` names.
pub fn without_mentions(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter == '@' && !escaped.ends_with(|last: char| last.is_ascii_graphic()) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}
