//! What a reviewer wants to know of a PR beyond its state. It is read only when the PR has changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// The commit that they were read at, and the branch that it was compared with.
    pub head: String,
    pub base: String,
    pub size: Size,
    /// The first hundred.
    pub files: Vec<(String, Size)>,
    /// GitHub gives only the new name of a file that was renamed.
    pub has_renames: bool,
    /// The unresolved threads among the last hundred.
    pub unresolved: Vec<OpenThread>,
    /// What each failed check says of itself, by its name.
    pub summaries: BTreeMap<String, String>,
    /// How many of the last threads have to be read for every unresolved one to be among them. It is `None` when
    /// there is no such thread, and no review with a text.
    #[serde(skip)]
    pub threads_to_read: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub additions: u64,
    pub deletions: u64,
    pub files: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OpenThread {
    pub path: String,
    pub line: Option<u32>,
    /// Its lines have changed since.
    pub outdated: bool,
}

impl Details {
    pub fn has_every_file(&self) -> bool {
        self.files.len() as u64 >= self.size.files && !self.has_renames
    }
}
