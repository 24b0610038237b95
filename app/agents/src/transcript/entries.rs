//! How an agent's records become entries.

use crewdeck_model::Time;
use crewdeck_model::history::{Agent, Entry, Kind, Tool, UNKNOWN_SENDER};
use crewdeck_model::limits::{MESSAGE_CHARS, MESSAGE_ID_CHARS, NAME_CHARS, TOOL_CHARS};
use crewdeck_model::text::{abridged, one_line};
use crewdeck_model::watch::digest::is_digest;

use super::reader::Reader;

/// The record that an entry comes from. Either field may be empty.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub id: &'a str,
    pub timestamp: &'a str,
}

impl Reader {
    pub(crate) fn say(&mut self, kind: Kind, source: Source<'_>, text: &str) {
        let text = text.trim();
        let is_said = !(text.is_empty() || kind == Kind::User && is_digest(text));
        if is_said || kind == Kind::Compaction {
            self.add(kind, source, abridged(text, MESSAGE_CHARS).into_owned());
        }
    }

    /// Adds a prompt that another agent wrote.
    pub(crate) fn relay(&mut self, source: Source<'_>, sender: Option<&str>, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            let sender = one_line(sender.unwrap_or(UNKNOWN_SENDER), NAME_CHARS);
            self.add(Kind::User, source, abridged(text, MESSAGE_CHARS).into_owned()).sender = Some(sender);
        }
    }

    /// Says in the history itself that the session is in a format that may not be read whole.
    pub(crate) fn warn_of_format(&mut self, agent: Agent, source: Source<'_>) {
        let text = format!(
            "{} wrote this session in a format that this Crewdeck does not know, so turns may be missing. Update Crewdeck.",
            agent.name()
        );
        self.add(Kind::Failure, source, text);
    }

    /// `describe` gives the text and the tool, if they are wanted.
    pub(crate) fn use_tool(
        &mut self,
        kind: Kind,
        source: Source<'_>,
        describe: impl FnOnce() -> (String, Tool),
    ) {
        if self.skips_tools {
            self.mark_rewind(kind, source);
            self.cursor.chain.add(kind);
        } else {
            let (text, tool) = describe();
            let name = tool.name.map(|name| one_line(&name, MESSAGE_ID_CHARS));
            let tool = Tool { call_id: one_line(&tool.call_id, MESSAGE_ID_CHARS), name, ..tool };
            self.add(kind, source, abridged(text.trim_end(), TOOL_CHARS).into_owned()).tool = Some(tool);
        }
    }

    pub(crate) fn mark_rewind(&mut self, next: Kind, source: Source<'_>) {
        if self.cursor.chain.has_branched(next) {
            self.push(Kind::Rewind, source, String::new());
        }
    }

    fn add(&mut self, kind: Kind, source: Source<'_>, text: String) -> &mut Entry {
        self.mark_rewind(kind, source);
        self.push(kind, source, text)
    }

    fn push(&mut self, kind: Kind, source: Source<'_>, text: String) -> &mut Entry {
        let kept = if kind == Kind::Compaction { std::mem::take(&mut self.cursor.kept) } else { Vec::new() };
        let (place, parent) = self.cursor.chain.add(kind);
        let source_id = (1..=MESSAGE_ID_CHARS).contains(&source.id.len()).then(|| source.id.to_owned());
        let written_at = chrono::DateTime::parse_from_rfc3339(source.timestamp).ok().map(Time::from);
        self.cursor.latest = self.cursor.latest.max(written_at);
        let at = self.cursor.latest;
        self.entries.push_mut(Entry {
            place,
            kind,
            parent,
            source_id,
            text,
            sender: None,
            tool: None,
            kept,
            at,
        })
    }
}
