//! What crosses the seam to inspect, reclaim and restore a worktree.

use crewdeck_model::id::DeedId;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Depth, Glance};
use crewdeck_model::repo::RepoRef;
use serde::{Deserialize, Serialize};

/// One worktree, by identity. The host takes its path from git, never from a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub common_dir: HostPath,
    pub admin_dir: HostPath,
    pub made_ns: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Subject {
    pub identity: Identity,
    /// The PRs of its threads.
    pub prs: Vec<PrHead>,
    /// Whether the host may fetch a PR's head, and ask a remote for its branches.
    pub ask_remotes: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PrHead {
    pub repo: RepoRef,
    pub number: u32,
    pub head: String,
    /// Its branch, if it is merged and no known PR is based on that branch.
    pub merged_branch: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inspection {
    pub glance: Glance,
    pub depth: Depth,
}

/// An order to reclaim a worktree that no thread holds, or to free its build output. The host runs the
/// guard itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
    pub deed: DeedId,
    pub subject: Subject,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    /// What the guard last saw.
    pub inspection: Inspection,
    pub carried_out: bool,
}

/// Where a reclaim stands, by the host's journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    /// It never began, or was rolled back.
    Untouched,
    Reclaimed,
    Restored(Identity),
}
