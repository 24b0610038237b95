//! What crosses the seam to inspect, reclaim and restore a worktree.

use crewdeck_model::Time;
use crewdeck_model::id::OperationId;
use crewdeck_model::path::HostPath;
use crewdeck_model::reclaim::{Aside, DeepFindings, QuickFindings};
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PrHead {
    pub repo: RepoRef,
    pub number: u32,
    pub head: String,
    /// Its branch, if it is merged, was made in this worktree, and no known PR is based on that branch.
    pub merged_branch: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inspection {
    pub glance: QuickFindings,
    pub depth: DeepFindings,
}

/// An order to reclaim a worktree that no thread holds, or to free its build output. The host runs the
/// guard itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReclaimOrder {
    pub operation: OperationId,
    pub subject: Subject,
    /// This time is by the server's clock.
    pub at: Time,
    /// Otherwise a reclaimed worktree stays whole, unless its disk is low.
    pub frees_at_once: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    /// What the guard last saw.
    pub inspection: Inspection,
    pub carried_out: bool,
    /// Where a reclaim put the worktree.
    pub aside: Option<Aside>,
}

/// Where a reclaim stands, by the host's journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ReclaimState {
    /// It never began, or was rolled back.
    Untouched,
    Reclaimed,
    Restored(Identity),
}

/// A reclaim as its journal has it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reclaim {
    pub operation: OperationId,
    pub at: Time,
    pub state: ReclaimState,
    pub identity: Identity,
    pub path: HostPath,
    pub head: Option<String>,
    pub branch: Option<String>,
    /// `None` for a worktree that had lost its folder, and was only forgotten.
    pub aside: Option<Aside>,
    pub is_disk_low: bool,
}
