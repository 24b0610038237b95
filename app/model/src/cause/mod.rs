//! Causes: why a PR is its agent's turn, in the words of whatever stopped it.

mod checks;
mod conflict;
pub mod log;
mod message;

use serde::{Deserialize, Serialize};

pub use self::checks::{Annotation, FailedCheck, Finding, Flake, of_checks};
pub use self::conflict::{BaseChange, ConflictingFile};
pub use self::message::for_an_agent;
use crate::limits::CAUSE_CHARS;
use crate::text::{abridged, one_line};
use crate::watch::Signal;

text_enum! {
    pub enum CauseKind {
        Check = "check",
        Comment = "comment",
        Conflict = "conflict",
        /// What a worker said last, or why its run failed.
        Answer = "answer",
        Denial = "denial",
    }
}

/// It counts as code for who may see it, and its secrets are masked. Stored as JSON in a notice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub kind: CauseKind,
    pub title: String,
    /// What Crewdeck itself says of it, such as why its log is missing.
    pub note: Option<String>,
    /// Other people's words.
    pub text: String,
    pub url: Option<String>,
    /// It has failed like this before, and then passed on the same commit.
    pub is_flaky: bool,
    /// Its text is being read, and a notice may wait a moment for that.
    #[serde(skip)]
    pub is_awaited: bool,
    /// The checks, or the ids of the comments, that it stands for.
    pub subjects: Vec<String>,
    pub locations: Vec<Location>,
}

/// A place in the PR's files that a cause names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// A log can give it from any folder.
    pub path: String,
    pub line: Option<u32>,
    pub text: String,
}

impl Cause {
    pub fn new(
        kind: CauseKind,
        title: impl Into<String>,
        text: impl Into<String>,
        url: Option<String>,
    ) -> Self {
        Self {
            kind,
            title: title.into(),
            note: None,
            text: text.into(),
            url,
            is_flaky: false,
            is_awaited: false,
            subjects: Vec::new(),
            locations: Vec::new(),
        }
    }

    /// Returns its note and its text as one, within the limit.
    pub fn whole_text(&self) -> String {
        let Some(note) = &self.note else { return abridged(&self.text, CAUSE_CHARS).into_owned() };
        let note = abridged(note, CAUSE_CHARS / 4);
        let text = abridged(&self.text, CAUSE_CHARS - note.chars().count() - 2);
        format!("{note}\n\n{text}").trim_end().to_owned()
    }

    /// Returns the one line that says most, for where it is folded.
    pub fn gist(&self) -> String {
        let line = if self.kind == CauseKind::Check {
            log::likeliest_line(&self.text).or(self.note.as_deref())
        } else {
            None
        };
        one_line(
            line.unwrap_or(if self.text.is_empty() {
                self.note.as_deref().unwrap_or_default()
            } else {
                &self.text
            }),
            160,
        )
    }

    pub fn explains(&self, signal: &Signal) -> bool {
        let is_among = |names: &[String]| self.subjects.iter().any(|subject| names.contains(subject));
        match (self.kind, signal) {
            (CauseKind::Check, Signal::ChecksFailed { own, .. }) => is_among(own),
            (CauseKind::Check, Signal::Ejected { event, .. }) => self.subjects.contains(event),
            (CauseKind::Comment, Signal::Commented { comments, .. }) => is_among(comments),
            // Comments that were written here have no subjects, and reach the agent in a message of their own.
            (CauseKind::Comment, Signal::ChangesRequested { .. }) => !self.subjects.is_empty(),
            (CauseKind::Conflict, Signal::Conflict { .. }) => true,
            _ => false,
        }
    }
}

impl Location {
    /// Returns the one of these files that it means, if that is clear.
    pub fn file_among<'a>(&self, paths: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
        let ends_in = |whole: &str, end: &str| {
            whole.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        let longest = paths.clone().filter(|path| ends_in(&self.path, path)).max_by_key(|path| path.len());
        let mut longer = paths.filter(|path| self.line.is_some() && ends_in(path, &self.path));
        longest.or(longer.next().filter(|_| longer.next().is_none()))
    }
}
