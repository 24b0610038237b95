//! The parts of a record that the agents' transcripts have in common.

use std::borrow::Cow;

use super::json::Lazy;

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

/// A tool's input for people: one field a line, with the one that says most of the call first.
pub fn tool_input(json: &str) -> String {
    const TELLING: [&str; 7] = ["command", "cmd", "file_path", "pattern", "url", "query", "description"];
    let Ok(mut fields) = serde_json::from_str::<serde_json::Map<_, _>>(json) else { return json.to_owned() };
    let plain = |value: serde_json::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let first = TELLING.iter().find_map(|name| fields.remove(*name)).map(plain);
    let rest = fields.into_iter().map(|(name, value)| format!("{name}: {}", plain(value)));
    first.into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}
