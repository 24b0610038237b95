//! Why a new worktree could not be made.

use std::io;
use std::path::PathBuf;

use crewdeck_model::text::number;

use crate::{GitError, HostError};

/// Each message fits after a colon in a longer sentence.
#[derive(Debug, thiserror::Error)]
pub enum AddError {
    #[error("its folder exists already")]
    FolderExists,
    #[error("it would get {} ignored files, and the limit is {}", number(*files as u64), number(*limit as u64))]
    TooManyIgnoredFiles { files: usize, limit: usize },
    #[error("{} could not be copied: {source}", file.display())]
    NotCopied { file: PathBuf, source: io::Error },
    #[error("the repository's post-checkout hook failed ({0})")]
    Hook(#[source] GitError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Host(#[from] HostError),
}

impl From<AddError> for HostError {
    fn from(cause: AddError) -> Self {
        Self::Failed(format!("The worktree could not be made, and nothing was left of it: {cause}."))
    }
}
