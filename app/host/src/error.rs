//! Why a host, or git on it, could not do what it was asked. These errors cross the network as they are.

use serde::{Deserialize, Serialize};

pub type Result<T, E = HostError> = std::result::Result<T, E>;

/// Each message is written for people: the cause, then what to do.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum HostError {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("The connection between the host and the server was lost.")]
    ConnectionLost,
    #[error("The host answered another question than it was asked.")]
    WrongReply,
    #[error("The host does not allow changes to its worktrees. Its owner can start it with --allow-reclaim.")]
    ReclaimsNotAllowed,
    #[error("The host does not allow starting agents. Its owner can start it with --allow-runs.")]
    RunsNotAllowed,
    #[error("The host keeps its code to itself. Its owner can start it with --share-conversations.")]
    SharingNotAllowed,
    #[error("The host keeps its evidence to itself. Its owner can start it with --share-evidence.")]
    EvidenceNotShared,
    #[error("The host never reported that, so it refuses to touch it.")]
    NotReported,
    #[error("This host has no folder to save files in.")]
    NoDataFolder,
    #[error("The worktree is no longer there. Refresh to see what is.")]
    WorktreeGone,
    #[error("This machine allows {limit} runs at once.")]
    TooManyRuns { limit: u32 },
    /// The state of the machine forbids it, and asking again will not help until that changes.
    #[error("{0}")]
    Refused(String),
    /// A disk, a process or the connection failed.
    #[error("{0}")]
    Failed(String),
}

/// Each message fits after a colon in a longer sentence.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum GitError {
    #[error("git is not installed, or not on the PATH")]
    NotInstalled,
    /// It could not be started, took too long, or printed too much.
    #[error("git failed: {cause}")]
    NotRun { cause: String },
    #[error("{said}")]
    NotARepository { said: String },
    #[error("{said}")]
    Unsuccessful { code: Option<i32>, said: String },
}
