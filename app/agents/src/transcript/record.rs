//! The parts of a record that the agents' transcripts have in common.

use std::borrow::Cow;

use super::json::Lazy;
use crate::tools::META_ARGUMENT;

pub const IMAGE_MARK: &str = "[Image]";

/// Declares a struct whose fields may all be missing.
macro_rules! shape {
    ($(#[$meta:meta])* $name:ident, $case:literal { $($(#[$field_meta:meta])* $field:ident: $type:ty,)+ }) => {
        $(#[$meta])*
        #[derive(Default, serde::Deserialize)]
        #[serde(default, rename_all = $case)]
        pub struct $name<'a> { $($(#[$field_meta])* #[serde(borrow)] pub $field: $type,)+ }
    };
}
pub(crate) use shape;

shape! {
    Block, "snake_case" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
        text: Lazy<'a>,
        id: Lazy<'a>,
        name: Lazy<'a>,
        input: Lazy<'a>,
        tool_use_id: Lazy<'a>,
        content: Lazy<'a>,
        is_error: Lazy<'a>,
        status: Lazy<'a>,
    }
}

shape! {
    /// All that a record of an unknown kind must have.
    Envelope, "camelCase" {
        #[serde(rename = "type")]
        kind: Lazy<'a>,
    }
}

/// The words of a string, or of the blocks in a list that have any.
pub fn words(content: Lazy<'_>) -> Cow<'_, str> {
    content.text().unwrap_or_else(|| {
        let blocks: Vec<Block<'_>> = content.parse().unwrap_or_default();
        blocks.iter().filter_map(|block| block.text.text()).collect::<Vec<_>>().join("\n\n").into()
    })
}

/// Returns what stands in a prompt for a block that holds no words, if the person attached it.
pub fn attachment_mark(block: &Block<'_>) -> Option<&'static str> {
    match block.kind.word() {
        "image" | "local_image" => Some(IMAGE_MARK),
        "document" => Some("[Document]"),
        _ => None,
    }
}

/// Adds the marks of a prompt's attachments to its words, unless those number the images already.
pub fn with_marks<'a>(words: Cow<'a, str>, marks: impl Iterator<Item = &'static str>) -> Cow<'a, str> {
    let are_numbered = || words.contains("[Image #");
    let marks: Vec<_> = marks.filter(|mark| *mark != IMAGE_MARK || !are_numbered()).collect();
    if marks.is_empty() { words } else { format!("{}\n\n{}", words.trim_end(), marks.join(" ")).into() }
}

/// Returns what stands between the first `<tag>` and the last `</tag>`.
pub fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0)
}

/// A tool's input for people: one field a line, with the one that says most of the call first.
pub fn tool_input(json: &str) -> String {
    const TELLING: [&str; 7] = ["command", "cmd", "file_path", "pattern", "url", "query", "description"];
    tool_input_led_by(json, &TELLING)
}

/// Like [`tool_input`], for an agent whose tools have other fields. The first of `telling` that it has goes first.
pub fn tool_input_led_by(json: &str, telling: &[&str]) -> String {
    let Ok(mut fields) = serde_json::from_str::<serde_json::Map<_, _>>(json) else { return json.to_owned() };
    fields.remove(META_ARGUMENT);
    let plain = |value: serde_json::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let first = telling.iter().find_map(|name| fields.remove(*name)).map(plain);
    let rest = fields.into_iter().map(|(name, value)| format!("{name}: {}", plain(value)));
    first.into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}
