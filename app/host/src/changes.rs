//! A worktree's changes, for a thread that has no PR yet.

use crewdeck_model::diff::ChangedFile;
use serde::{Deserialize, Serialize};

use crate::Identity;

#[derive(Debug, Serialize, Deserialize)]
pub struct ChangesOrder {
    pub worktree: Identity,
    /// The file whose patch is wanted too.
    pub patch_of: Option<String>,
    pub context_lines: u32,
    pub ignores_whitespace: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Changes {
    /// The branch that it is compared with, and the commit at which it left that.
    pub branch: String,
    pub base: String,
    pub files: Vec<ChangedFile>,
    pub patch: String,
}
