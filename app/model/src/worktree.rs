//! Worktrees, as the inventory lists them.

use crate::Time;
use crate::id::{PersonId, ThreadId, WorktreeId};
use crate::path::HostPath;

text_enum! {
    pub enum WorktreeState {
        Present = "present",
        Reclaimed = "reclaimed",
        Missing = "missing",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Worktree {
    pub id: WorktreeId,
    pub seq: i64,
    pub host: String,
    pub host_owner: PersonId,
    /// The home folder on its host, for showing paths.
    pub home: Option<HostPath>,
    pub repo: String,
    pub path: HostPath,
    pub is_main: bool,
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    pub head: Option<String>,
    pub state: WorktreeState,
    /// The first thread that pointed at it.
    pub thread_id: Option<ThreadId>,
    /// Uncommitted files; `None` when they could not be counted.
    pub dirty: Option<u64>,
    /// Commits that no remote branch has.
    pub ahead: Option<u64>,
    pub locked: bool,
    pub size: Option<Size>,
    /// Why the last scan could not read it.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Size {
    pub bytes: u64,
    /// The part of `bytes` that a build can make again.
    pub build_bytes: u64,
    pub measured_at: Time,
}
